//! The names behind SafeLine's numeric codes.

pub type Codes = &'static [(i64, &'static str)];

pub const ACTIONS: Codes = &[(0, "passed"), (1, "blocked")];
pub const RISKS: Codes = &[(0, "unrated"), (1, "low"), (2, "medium"), (3, "high")];
pub const SITE_MODES: Codes = &[(0, "defend"), (1, "offline"), (2, "observe")];

#[rustfmt::skip]
pub const ATTACK_TYPES: Codes = &[
    (-4, "oversized_data"), (-3, "deny_list"), (-2, "allow_list"), (-1, "not_an_attack"),
    (0, "sql_injection"), (1, "xss"), (2, "csrf"), (3, "ssrf"), (4, "denial_of_service"), (5, "backdoor"),
    (6, "deserialization"), (7, "code_execution"), (8, "code_injection"), (9, "command_injection"),
    (10, "file_upload"), (11, "file_inclusion"), (12, "redirect"), (13, "improper_permissions"),
    (14, "information_leak"), (15, "unauthorized_access"), (16, "unsafe_configuration"), (17, "xxe"),
    (18, "xpath_injection"), (19, "ldap_injection"), (20, "directory_traversal"), (21, "scanner"),
    (22, "horizontal_privilege_bypass"), (23, "vertical_privilege_bypass"), (24, "file_modification"),
    (25, "file_read"), (26, "file_deletion"), (27, "logic_error"), (28, "crlf_injection"),
    (29, "template_injection"), (30, "clickjacking"), (31, "buffer_overflow"), (32, "integer_overflow"),
    (33, "format_string"), (34, "race_condition"), (35, "http_protocol_violation"), (36, "request_smuggling"),
    (61, "timeout"), (62, "unknown"), (63, "threat_intelligence"), (64, "cookie_tampering"),
];

/// A code that is newer than the table keeps its number.
pub fn name(codes: Codes, code: i64) -> String {
    codes
        .iter()
        .find(|(known, _)| *known == code)
        .map_or_else(|| format!("code_{code}"), |(_, name)| (*name).into())
}

/// The reverse of `name`, forgiving of case, spaces and hyphens.
pub fn code(codes: Codes, name: &str) -> Option<i64> {
    let name = name.trim().to_ascii_lowercase();
    let plain = name.replace([' ', '-'], "_");
    let known = codes
        .iter()
        .find(|(_, known)| *known == plain)
        .map(|(code, _)| *code);
    known.or_else(|| name.strip_prefix("code_")?.parse().ok())
}

pub fn names(codes: Codes) -> Vec<&'static str> {
    codes.iter().map(|(_, name)| *name).collect()
}
