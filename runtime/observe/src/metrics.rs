//! Prometheus counters. Labels come from fixed lists, never from a request.

use std::{sync::LazyLock, time::Duration};

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

type Labels<const N: usize> = [(&'static str, String); N];

struct Metrics {
    registry: Registry,
    calls: Family<Labels<2>, Counter>,
    latency: Family<Labels<1>, Histogram, fn() -> Histogram>,
    refusals: Family<Labels<1>, Counter>,
    traps: Counter,
    dropped_log_lines: Counter,
    upstream: Family<Labels<1>, Counter>,
}

static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
    let mut metrics = Metrics {
        registry: Registry::with_prefix("sallyport"),
        calls: Family::default(),
        latency: Family::new_with_constructor(|| {
            Histogram::new(exponential_buckets(0.001, 3.0, 11))
        }),
        refusals: Family::default(),
        traps: Counter::default(),
        dropped_log_lines: Counter::default(),
        upstream: Family::default(),
    };
    let registry = &mut metrics.registry;
    registry.register("calls", "Tool calls by outcome", metrics.calls.clone());
    registry.register(
        "call_duration_seconds",
        "How long tool calls take",
        metrics.latency.clone(),
    );
    registry.register(
        "refusals",
        "Requests that were not sent, by rule",
        metrics.refusals.clone(),
    );
    registry.register(
        "traps",
        "Calls that the sandbox stopped",
        metrics.traps.clone(),
    );
    registry.register(
        "dropped_log_lines",
        "Log lines that the console did not take in time",
        metrics.dropped_log_lines.clone(),
    );
    registry.register(
        "upstream_responses",
        "Appliance answers by HTTP status",
        metrics.upstream.clone(),
    );
    metrics
});

pub fn call(tool: &str, outcome: &'static str, took: Duration) {
    METRICS
        .calls
        .get_or_create(&[("tool", tool.into()), ("outcome", outcome.into())])
        .inc();
    METRICS
        .latency
        .get_or_create(&[("tool", tool.into())])
        .observe(took.as_secs_f64());
}

/// Counts something that was turned away.
pub fn refusal(rule: &'static str) {
    METRICS
        .refusals
        .get_or_create(&[("rule", rule.into())])
        .inc();
}

pub fn trap() {
    METRICS.traps.inc();
}

pub(crate) fn dropped_log_line() {
    METRICS.dropped_log_lines.inc();
}

pub fn upstream(status: Option<u16>) {
    METRICS
        .upstream
        .get_or_create(&[(
            "status",
            status.map_or("none".into(), |status| status.to_string()),
        )])
        .inc();
}

/// All metrics in the OpenMetrics text format.
pub fn render() -> String {
    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = prometheus_client::encoding::text::encode(&mut text, &METRICS.registry);
    text
}
