//! Text as tools cut it, and as the gate masks it.

/// What the gate puts in place of a secret.
pub const MASK: &str = "[masked by Sallyport]";

/// At most `max_bytes` of text, ending in an ellipsis if it was longer.
pub fn clip(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    format!(
        "{}…",
        &text[..text.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()))]
    )
}

/// An appliance written in .NET counts a text's length in these units.
pub fn first_utf16_units(text: &str, most: usize) -> &str {
    let mut units = 0;
    let past = text.char_indices().find(|(_, letter)| {
        units += letter.len_utf16();
        units > most
    });
    past.map_or(text, |(at, _)| &text[..at])
}
