# What jq has and jaq's libraries lack, or take from a clock.
def now: $__now;
def IN(choices): . as $value | any(choices; . == $value);
def IN(values; choices): any(values; IN(choices));
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def leaf_paths: paths(type != "array" and type != "object");

# Text that a spreadsheet would run as a formula gets a leading apostrophe.
# A spreadsheet may also start a cell after any separator.
def __cell:
  gsub("(?<separator>[;,\\t\\r\\n])(?<start>[ \"]*[-=+@])"; .separator + "'" + .start)
  | if test("^([\\t\\r]|[\\s\"]*[-=+@])") then "'" + . else . end;
def __row(text; $separator): map(if type == "string" then __cell | text else (values | tojson) // "" end) | join($separator);
def @csv: __row("\"" + gsub("\""; "\"\"") + "\""; ",");
def @tsv: __row(gsub("\\\\"; "\\\\") | gsub("\t"; "\\t") | gsub("\n"; "\\n") | gsub("\r"; "\\r"); "\t");
