//! A week in the life of a console: its four logs, and sites with things to find. One seed gives one week.

use chrono::{DateTime, FixedOffset, Utc};
use serde_json::{Value, json};

use crate::{
    store::{Store, merge},
    tokens::random_hex,
};

/// A visitor whom a rule, a rate limit and a challenge have each stopped.
pub const CUSTOMER: &str = "198.51.100.140";
const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const HOSTS: [&str; 3] = ["shop.example.test", "api.example.test", "wiki.example.test"];
const COUNTRIES: [&str; 5] = ["US", "DE", "CN", "BR", "NL"];
/// Each type's code, rule and path. The first are the most frequent.
const ATTACKS: [(i64, &str, &str); 6] = [
    (21, "m_scanner", "/.env"),
    (0, "m_sqli", "/products?id=1 UNION SELECT 2"),
    (1, "m_xss", "/search?q=<script>alert(1)</script>"),
    (20, "m_path_traversal", "/download?file=../../etc/passwd"),
    (9, "m_cmd_injection", "/v1/ping?host=a;id"),
    (3, "m_ssrf", "/v1/preview?url=http://intranet.example.test/"),
];

/// A linear congruential generator, which is random enough for sample data.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    /// Low numbers are the likeliest.
    fn skewed(&mut self, bound: usize) -> usize {
        let narrower = self.below(bound) + 1;
        self.below(narrower)
    }
}

/// Adds `count` records to those that the console has.
pub fn add(store: &mut Store, seed: u64, count: usize) {
    let (now, mut dice) = (Utc::now().timestamp(), Dice(seed));
    let mut records: Vec<_> = (0..count)
        .map(|number| attack(&mut dice, format!("{seed:016x}{number:016x}"), now))
        .collect();
    store.edit("records", |rows| {
        rows.append(&mut records);
        rows.sort_by_cached_key(|row| std::cmp::Reverse(row["timestamp"].as_i64()));
    });

    let visitor = |number: usize| {
        if number == 0 {
            CUSTOMER.to_owned()
        } else {
            format!("192.0.2.{}", 100 + number)
        }
    };
    let denial = |number: usize| {
        json!({
            "event_id": format!("{seed:016x}d{number:015x}"), "timestamp": now - HOUR * (1 + 5 * number as i64), "src_ip": visitor(number),
            "host": HOSTS[0], "url_path": "/checkout", "action": 1, "attack_type": -3, "rule_id": "7", "policy_name": "Hosting providers", "country": "NL",
        })
    };
    let ban = |number: usize| {
        let (start, minutes) = (
            now - 3 * DAY - HOUR * number as i64,
            if number == 0 { 7 * 24 * 60 } else { 30 },
        );
        json!({
            "id": 100 - number, "ip": visitor(number), "reason": "req", "count": 100, "period": 10, "block_min": minutes, "denied_count": 412,
            "action": "ban", "result": "ban", "status": 1, "created_at": stamp(start), "updated_at": stamp(start), "valid_before": stamp(start + minutes * 60),
            "site_id": 1, "site_server_names": [HOSTS[0]], "country": "NL",
        })
    };
    let challenge = |number: usize| {
        json!({
            "id": 100 - number, "event_id": format!("{seed:016x}c{number:015x}"), "ip": visitor(number), "rule_id": 3, "trigger_count": 4, "pass_count": number % 2,
            "started_at": (now - HOUR * (2 + 7 * number as i64)) * 1000, "ended_at": 0, "site_id": 1, "site_server_names": [HOSTS[0]], "country": "NL",
        })
    };
    store.set("records/rule", (0..30).map(denial).collect());
    store.set("records/acl", (0..10).map(ban).collect());
    store.set("records/challenge", (0..20).map(challenge).collect());

    store.set(
        "cert",
        json!([certificate(1, now, 200), certificate(2, now, 12)]),
    );
    store.edit("sites", |sites| {
        let health = json!({"http://192.0.2.32:8080": {"state": 2, "error": "connection refused"}});
        if let Some(site) = sites.get_mut(1) {
            merge(
                site,
                if seed.is_multiple_of(2) {
                    json!({"cert_id": 2})
                } else {
                    json!({"health_state": health})
                },
            );
        }
    });
}

/// Records that arrive late, with the time of the newest one.
pub fn receive(store: &mut Store, count: usize) {
    let Some(newest) = store.rows("records").first().filter(|_| count > 0).cloned() else {
        return;
    };
    let arrival = |_| {
        let mut record = newest.clone();
        record["event_id"] = random_hex(16).into();
        record
    };
    store.edit("records", |rows| {
        drop(rows.splice(..0, (0..count).map(arrival)))
    });
}

pub fn certificate(id: i64, now: i64, days_left: i64) -> Value {
    json!({"id": id, "domains": ["*.example.test"], "issuer": "Example CA", "valid_before": stamp(now + days_left * DAY), "expired": days_left < 0})
}

fn attack(dice: &mut Dice, event_id: String, now: i64) -> Value {
    // One address in twenty is a campaign that began last night.
    let is_campaign = dice.below(20) == 0;
    let (age, source) = match is_campaign {
        true => (dice.below(10 * HOUR as usize), 66),
        false => (dice.below(7 * DAY as usize), 100 + dice.skewed(150)),
    };
    let (code, rule, path) = ATTACKS[if is_campaign {
        1
    } else {
        dice.skewed(ATTACKS.len())
    }];
    let host = HOSTS[dice.skewed(HOSTS.len())];
    json!({
        "event_id": event_id, "timestamp": now - HOUR - age as i64, "src_ip": format!("203.0.113.{source}"), "country": COUNTRIES[source % COUNTRIES.len()],
        "host": host, "dst_port": 443, "url_path": path, "attack_type": code, "rule_id": rule, "risk_level": 2,
        // The wiki is in observe mode.
        "action": u8::from(host != HOSTS[2]),
    })
}

/// With the console's own offset.
fn stamp(seconds: i64) -> String {
    let time = DateTime::from_timestamp(seconds, 0).zip(FixedOffset::east_opt(8 * HOUR as i32));
    time.map(|(time, offset)| time.with_timezone(&offset).to_rfc3339())
        .unwrap_or_default()
}
