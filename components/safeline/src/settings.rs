//! What the host tells this component: names, and no address or token.

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub instances: Vec<Instance>,
    pub tools: Vec<String>,
}

#[derive(Deserialize)]
pub struct Instance {
    pub id: String,
    pub display_name: String,
}
