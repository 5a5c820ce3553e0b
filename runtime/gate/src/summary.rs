//! The rows of a plan, grouped by likeness into a text that a person can read in a minute.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
};

use crate::preview::{Line, StepPreview};

/// A question has fewer characters than this.
pub(crate) const MAX_QUESTION_CHARS: usize = 4000;
/// What the groups may take of that.
const GROUPS_CHARS: usize = MAX_QUESTION_CHARS - 400;
/// Kept for ", and 5000 more".
const REST_CHARS: usize = 24;
const MAX_VALUE_CHARS: usize = 300;
/// A field with no more values than this splits its group, so that each value is shown.
const FEW_VALUES: usize = 4;

/// One step that would change something.
pub(crate) struct Described<'a> {
    pub number: u32,
    pub preview: &'a StepPreview,
    pub lasting: Option<&'a str>,
}

/// One entity: a step's own, or one item of its batch.
#[derive(Clone, Copy)]
struct Entry<'a> {
    step: &'a Described<'a>,
    name: &'a str,
    lines: &'a [Line],
}

struct Group {
    /// What all its rows share.
    head: Vec<String>,
    /// What tells each row from the others.
    rows: Vec<String>,
    /// The cautions.
    foot: Vec<String>,
}

/// A text for each group. They name as many rows as fit a question, and always give all that rows share.
pub(crate) fn summarise(steps: &[Described<'_>]) -> Vec<String> {
    let entries = steps.iter().flat_map(|step| {
        let items = step.preview.items.iter();
        items.map(move |item| Entry {
            step,
            name: item.label.as_deref().unwrap_or(&step.preview.name),
            lines: &item.lines,
        })
    });
    let groups: Vec<_> = grouped(entries, likeness)
        .into_iter()
        .flat_map(split_by_values)
        .map(|entries| group(&entries))
        .collect();
    let fixed = groups
        .iter()
        .flat_map(|group| group.head.iter().chain(&group.foot));
    let fixed = fixed.map(|line| length(line) + 1).sum::<usize>() + groups.len() * REST_CHARS;
    let mut room = GROUPS_CHARS.saturating_sub(fixed);
    // Small groups go first, and leave to the large ones what they do not need.
    let mut order: Vec<_> = (0..groups.len()).collect();
    order.sort_by_key(|position| groups[*position].rows.len());
    let mut texts = vec![String::new(); groups.len()];
    for (done, position) in order.into_iter().enumerate() {
        let Group { head, rows, foot } = &groups[position];
        let (names, used) = listed(rows, room / (groups.len() - done));
        room -= used;
        texts[position] = head
            .iter()
            .cloned()
            .chain(names)
            .chain(foot.iter().cloned())
            .collect::<Vec<_>>()
            .join("\n");
    }
    texts
}

fn likeness<'a>(entry: &Entry<'a>) -> impl Hash + Eq + use<'a> {
    let Described {
        number,
        preview,
        lasting,
    } = entry.step;
    let lines = entry
        .lines
        .iter()
        .map(|line| (&line.field, line.is_decisive.then_some(&line.new)));
    (
        *number,
        &preview.action,
        &preview.cautions,
        *lasting,
        lines.collect::<Vec<_>>(),
    )
}

fn split_by_values(entries: Vec<Entry<'_>>) -> Vec<Vec<Entry<'_>>> {
    let has_few_values = |position: &usize| {
        let values: HashSet<_> = entries
            .iter()
            .map(|entry| &entry.lines[*position].new)
            .collect();
        (2..=FEW_VALUES).contains(&values.len()) && entries.len() > FEW_VALUES * values.len()
    };
    // One field only: several would multiply into many small groups.
    match (0..entries[0].lines.len()).find(has_few_values) {
        Some(position) => grouped(entries, |entry| &entry.lines[position].new),
        None => vec![entries],
    }
}

fn group(entries: &[Entry<'_>]) -> Group {
    let first = entries[0];
    let Described {
        number,
        preview,
        lasting,
    } = first.step;
    let has_one_name = entries.iter().all(|entry| entry.name == first.name);
    let name = if has_one_name && !first.name.is_empty() {
        format!(" {}", clipped(first.name))
    } else {
        String::new()
    };
    let times = if entries.len() > 1 {
        format!(", {} times", entries.len())
    } else {
        String::new()
    };
    let mut head = vec![format!("Step {number}: {}{name}{times}", preview.action)];
    let mut varying = Vec::new();
    for (position, line) in first.lines.iter().enumerate() {
        let mut others = entries.iter().map(|entry| &entry.lines[position]);
        if others.clone().any(|other| other.new != line.new) {
            varying.push(position);
            continue;
        }
        let old = if others.all(|other| other.old == line.old) {
            line.old.as_deref().map(clipped)
        } else {
            Some("various".into())
        };
        let new = if line.is_decisive {
            line.new.clone()
        } else {
            clipped(&line.new)
        };
        head.push(format!(
            "  {}",
            Line {
                old,
                new,
                ..line.clone()
            }
        ));
    }
    let has_one_note = entries
        .iter()
        .all(|entry| entry.step.preview.notes == preview.notes);
    let mut foot = Vec::new();
    if has_one_note {
        foot.extend(
            preview
                .notes
                .iter()
                .map(|note| format!("  {}", clipped(note))),
        );
    }
    foot.extend(
        preview
            .cautions
            .iter()
            .map(|caution| format!("  {caution}")),
    );
    let lasting = lasting.map(|why| format!("  This cannot be undone: {why}."));
    foot.extend(lasting.filter(|line| !foot.contains(line)));
    let row = |entry: &Entry<'_>| {
        let lines = varying.iter().map(|position| &entry.lines[*position]);
        let lines = lines
            .filter(|line| line.new != entry.name)
            .map(Line::to_string);
        let notes = entry
            .step
            .preview
            .notes
            .iter()
            .filter(|_| !has_one_note)
            .cloned();
        let details = lines
            .chain(notes)
            .map(|detail| clipped(&detail))
            .collect::<Vec<_>>()
            .join("; ");
        match (has_one_name, details.is_empty()) {
            (true, _) => details,
            (false, true) => clipped(entry.name),
            (false, false) => format!("{} ({details})", clipped(entry.name)),
        }
    };
    if !varying.is_empty() && entries.len() > FEW_VALUES {
        let fields: Vec<_> = varying
            .iter()
            .map(|position| first.lines[*position].field.as_str())
            .collect();
        head.push(format!("  Different in each: {}", fields.join(", ")));
    }
    Group {
        head,
        rows: entries
            .iter()
            .map(row)
            .filter(|row| !row.is_empty())
            .collect(),
        foot,
    }
}

/// A line with as many rows as fit `room`, and how much of that it takes.
fn listed(rows: &[String], room: usize) -> (Option<String>, usize) {
    let mut used = 0;
    let fits = |row: &&String| {
        let fits = used + length(row) + 2 <= room;
        used += if fits { length(row) + 2 } else { 0 };
        fits
    };
    let mut shown: Vec<_> = rows.iter().take_while(fits).cloned().collect();
    if shown.len() < rows.len() {
        shown.push(format!("and {} more", rows.len() - shown.len()));
    }
    (
        (!rows.is_empty()).then(|| format!("  {}", shown.join(", "))),
        used,
    )
}

/// In the order of first appearance.
fn grouped<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let (mut groups, mut positions) = (Vec::<Vec<T>>::new(), HashMap::new());
    for item in items {
        let position = *positions.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(item);
    }
    groups
}

fn clipped(text: &str) -> String {
    match text.char_indices().nth(MAX_VALUE_CHARS) {
        Some((end, _)) => format!("{}… ({} characters in all)", &text[..end], length(text)),
        None => text.to_owned(),
    }
}

fn length(text: &str) -> usize {
    text.chars().count()
}
