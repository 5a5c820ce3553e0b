//! jq over rows that are already masked. The host bounds its time and memory.

mod glue;
mod input;

use jaq_core::{
    Compiler, Ctx, Filter, Vars, data,
    load::{self, Arena, File, Loader},
};
use jaq_json::Val;

type Data = data::JustLut<Val>;

/// These would need the environment, a clock or stderr, none of which exists here.
const UNAVAILABLE: [&str; 4] = ["env", "now", "localtime", "strflocaltime"];
const MAX_OUTPUT_BYTES: usize = 16 << 20;
const ERROR_END_BYTES: usize = 100;

pub fn check(program: &str, variables: &[String]) -> Result<(), String> {
    compile(program, variables).map(drop)
}

pub fn run(
    program: &str,
    input: String,
    variables: Vec<(String, String)>,
    now: u64,
) -> Result<String, String> {
    let (names, texts): (Vec<_>, Vec<_>) = variables.into_iter().unzip();
    let filter = compile(program, &names)?;
    let rows = input::parse(input)?;
    let values = [Ok(Val::from(now as usize))]
        .into_iter()
        .chain(texts.into_iter().map(input::parse));
    let values = values.collect::<Result<Vec<_>, _>>()?;
    let context = Ctx::<Data>::new(&filter.lut, Vars::new(values));
    let mut outputs = Vec::new();
    let mut bytes = 0;
    for output in filter.id.run((context, rows)) {
        let output = output.map_err(|exception| match exception.get_err() {
            Ok(error) => both_ends(&error.to_string()),
            Err(_) => "the program halted".to_owned(),
        })?;
        let text = output.to_string();
        bytes += text.len() + 1;
        if bytes > MAX_OUTPUT_BYTES {
            return Err("the output is over 16 MiB; aggregate or select more narrowly".into());
        }
        outputs.push(text);
    }
    Ok(if outputs.len() == 1 {
        outputs.concat()
    } else {
        format!("[{}]", outputs.join(","))
    })
}

/// An error quotes the whole value, and says only after it what went wrong.
fn both_ends(error: &str) -> String {
    if error.len() <= 2 * ERROR_END_BYTES {
        return error.to_owned();
    }
    let [head, tail] =
        [ERROR_END_BYTES, error.len() - ERROR_END_BYTES].map(|at| error.floor_char_boundary(at));
    format!("{} … {}", &error[..head], &error[tail..])
}

fn compile(program: &str, variables: &[String]) -> Result<Filter<Data>, String> {
    let prelude =
        load::parse(include_str!("prelude.jq"), |parser| parser.defs()).unwrap_or_default();
    let definitions = jaq_core::defs()
        .chain(jaq_std::defs())
        .chain(jaq_json::defs())
        .chain(prelude);
    let functions = jaq_core::funs()
        .chain(jaq_std::funs())
        .chain(jaq_json::funs());
    let at = |rest: &str, problem: String| {
        let offset = if rest.is_empty() {
            program.len()
        } else {
            load::span(program, rest).start
        };
        format!(
            "{problem} at character {}",
            program.get(..offset).unwrap_or(program).chars().count() + 1
        )
    };
    let names = variables.iter().map(|name| format!("${name}"));
    let names: Vec<_> = ["$__now".to_owned()].into_iter().chain(names).collect();
    let arena = Arena::default();
    let modules = Loader::new(definitions)
        .load(
            &arena,
            File {
                code: program,
                path: (),
            },
        )
        .map_err(|errors| {
            let first = errors.into_iter().find_map(|(_, error)| match error {
                load::Error::Io(_) => None,
                load::Error::Lex(errors) => errors
                    .first()
                    .map(|(want, rest)| at(rest, format!("expected {}", want.as_str()))),
                load::Error::Parse(errors) => errors
                    .first()
                    .map(|(want, rest)| at(rest, format!("expected {}", want.as_str()))),
            });
            first.unwrap_or_else(|| "modules cannot be imported".into())
        })?;
    let compiler =
        Compiler::default().with_funs(functions.filter(|(name, ..)| !UNAVAILABLE.contains(name)));
    compiler
        .with_global_vars(names.iter().map(String::as_str))
        .compile(modules)
        .map_err(|errors| {
            let first = errors.into_iter().flat_map(|(_, errors)| errors).next();
            first.map_or_else(String::new, |(name, kind)| {
                at(name, format!("unknown {} `{name}`", kind.as_str()))
            })
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_output_is_itself_and_others_are_an_array() {
        for (program, expected) in [
            ("add", "3"),
            (".[]", "[1,2]"),
            ("empty", "[]"),
            ("now | todate", "\"1970-01-01T00:01:00Z\""),
        ] {
            assert_eq!(
                run(program, "[1,2]".into(), Vec::new(), 60).as_deref(),
                Ok(expected),
                "{program}"
            );
        }
    }

    #[test]
    fn the_prelude_fills_in_for_jq_and_keeps_formulas_text() {
        for (program, expected) in [
            ("@csv", r#""-1,\"'=a\"\"\t\",,false""#),
            ("@tsv", r#""-1\t'=a\"\\t\t\tfalse""#),
            (r#"["a;=1\t@b"] | @csv"#, r#""\"a;'=1\t'@b\"""#),
            ("map(IN(-1, false))", "[true,false,false,true]"),
            (".[:1] | INDEX(.)", r#"{"-1":-1}"#),
            ("[leaf_paths] | length", "4"),
        ] {
            assert_eq!(
                run(program, r#"[-1,"=a\"\t",null,false]"#.into(), Vec::new(), 0).as_deref(),
                Ok(expected),
                "{program}"
            );
        }
    }

    #[test]
    fn a_bad_program_is_refused_with_its_position() {
        assert_eq!(
            check(". | lenght", &[]),
            Err("unknown filter `lenght` at character 5".into())
        );
        assert!(
            check("map(.a", &[])
                .unwrap_err()
                .ends_with("at character 7")
        );
        assert!(check("env", &[]).is_err());
    }
}
