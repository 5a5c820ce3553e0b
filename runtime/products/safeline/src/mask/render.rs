//! Writes a text for a reader: masked, bounded, and with nothing in it that could pass for our own marks.

use std::{fmt::Write, ops::Range};

use sallyport_policy::{MASK, is_invisible, visible};

use super::leaf::Spans;

const MAX_CHARS: usize = 4096;
const HEAD_CHARS: usize = 768;
const TAIL_CHARS: usize = 1024;
const BEFORE_ATTACK_CHARS: usize = 128;

/// A long text keeps its start, its end and the part around `attack`. `beyond` characters follow it unseen.
pub(super) fn render(
    text: &str,
    mut spans: Spans,
    attack: impl FnOnce() -> Option<usize>,
    beyond: usize,
) -> String {
    spans.retain(|span| !span.is_empty());
    spans.sort_unstable_by_key(|span| span.start);
    let mut shown = String::with_capacity(text.len().min(MAX_CHARS));
    let mut at = 0;
    for part in kept_parts(text, attack) {
        write_cut(&mut shown, text[at..part.start].chars().count());
        write_part(&mut shown, text, part.clone(), &spans);
        at = part.end;
    }
    write_cut(&mut shown, beyond);
    shown
}

/// In order, and not overlapping.
fn kept_parts(text: &str, attack: impl FnOnce() -> Option<usize>) -> Spans {
    if text.len() <= MAX_CHARS || text.chars().count() <= MAX_CHARS {
        return std::iter::once(0..text.len()).collect();
    }
    let after = |from: usize, count: usize| {
        text[from..]
            .char_indices()
            .nth(count)
            .map_or(text.len(), |(length, _)| from + length)
    };
    let before = |to: usize, count: usize| {
        text[..to]
            .char_indices()
            .nth_back(count - 1)
            .map_or(0, |(start, _)| start)
    };
    let (head_end, tail_start) = (after(0, HEAD_CHARS), before(text.len(), TAIL_CHARS));
    let start = attack()
        .map_or(0, |start| {
            before(text.floor_char_boundary(start), BEFORE_ATTACK_CHARS)
        })
        .clamp(head_end, tail_start);
    let end = after(start, MAX_CHARS - HEAD_CHARS - TAIL_CHARS).min(tail_start);
    vec![0..head_end, start..end, tail_start..text.len()]
}

fn write_cut(shown: &mut String, count: usize) {
    if count > 0 {
        let _ = write!(shown, "[cut: {count} more characters]");
    }
}

fn write_part(shown: &mut String, text: &str, part: Range<usize>, spans: &Spans) {
    let mut at = part.start;
    for span in spans
        .iter()
        .filter(|span| span.start < part.end && span.end > part.start)
    {
        if span.start > at {
            write_plain(
                shown,
                &text[at..text.floor_char_boundary(span.start).max(at)],
            );
        }
        if !shown.ends_with(MASK) {
            shown.push_str(MASK);
        }
        at = at.max(text.ceil_char_boundary(span.end.min(part.end)));
    }
    write_plain(shown, &text[at..part.end]);
}

/// A backslash is doubled, so that a real line break and the text `\n` differ.
fn write_plain(shown: &mut String, text: &str) {
    for (at, letter) in text.char_indices() {
        let starts = |mark: &str| {
            text.get(at..at + mark.len())
                .is_some_and(|own| own.eq_ignore_ascii_case(mark))
        };
        match letter {
            '\\' => shown.push_str("\\\\"),
            '[' if starts("[masked") || starts("[cut:") || starts("[cut]") => {
                shown.extend(letter.escape_unicode())
            }
            ' '..='~' => shown.push(letter),
            _ if is_invisible(letter) => shown.push_str(&visible(&letter.to_string())),
            _ => shown.push(letter),
        }
    }
}
