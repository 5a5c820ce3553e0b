//! A server for SafeLine firewalls, each with a fixed address and the operator's token.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use sallyport_gate::{Need, Stop};
use sallyport_policy::{Credentials, Guards, Policy, Refusal, Rule};
use sallyport_product_safeline::{SafeLine, named_instances, tool_settings};
use sallyport_sandbox::Precompiled;
use sallyport_upstream::{Distrusted, Origin, Token, WireError};
use serde_json::{Map, Value};

use crate::{
    appliances::{Appliances, CallState, Destination},
    server::{Parts, Server, ServerSettings},
};

pub struct SafeLineInstance {
    pub id: String,
    pub display_name: String,
    pub origin: Arc<Origin>,
    pub token: Arc<Token>,
    /// Reads the token again, after the console has rejected it.
    pub read_token: Box<dyn Fn() -> Option<Token> + Send + Sync>,
}

struct Instances(Vec<Mutex<SafeLineInstance>>);

pub async fn safeline_server(
    settings: ServerSettings,
    instances: Vec<SafeLineInstance>,
    tools: Vec<String>,
) -> Result<Arc<Server>> {
    let names = instances
        .iter()
        .map(|instance| (instance.id.as_str(), instance.display_name.as_str()));
    let parts = Parts {
        tool_settings: tool_settings(names, &tools),
        policy: Policy {
            product: Box::new(SafeLine { tools }),
            guards: Guards {
                credentials: Credentials::Off,
                ..Guards::default()
            },
        },
        appliances: Box::new(Instances(instances.into_iter().map(Mutex::new).collect())),
        tools: Precompiled::safeline_tools(),
    };
    Server::start(settings, parts).await
}

impl Instances {
    fn find(&self, id: Option<&str>) -> Option<MutexGuard<'_, SafeLineInstance>> {
        self.0
            .iter()
            .map(Mutex::lock)
            .find(|instance| Some(instance.id.as_str()) == id)
    }
}

#[async_trait]
impl Appliances for Instances {
    fn instances(&self, tool: &str, arguments: &Map<String, Value>) -> Vec<String> {
        let named = named_instances(tool, arguments);
        self.0
            .iter()
            .map(|instance| instance.lock().id.clone())
            .filter(|id| named.contains(id))
            .collect()
    }

    async fn connect(&self, call: &mut CallState, _: Need) -> Result<Destination, Stop> {
        let unbound = || Refusal::new(Rule::ToolScope, "the call names no configured instance");
        let instance = self.find(call.instance.as_deref()).ok_or_else(unbound)?;
        Ok(Destination {
            origin: instance.origin.clone(),
            token: Some(instance.token.clone()),
        })
    }

    async fn drop_token(&self, call: &CallState, rejected: &Arc<Token>) -> bool {
        let Some(mut instance) = self.find(call.instance.as_deref()) else {
            return false;
        };
        if Arc::ptr_eq(&instance.token, rejected)
            && let Some(token) = (instance.read_token)()
        {
            instance.token = Arc::new(token);
        }
        instance.token.expose() != rejected.expose()
    }

    async fn ask_trust(&self, _: &mut CallState, certificate: &Distrusted) -> Result<(), String> {
        let error = WireError::Distrusted(certificate.clone());
        Err(format!(
            "{error}. An operator can set this instance's ca_file, cert_sha256 or tls_server_name."
        ))
    }
}
