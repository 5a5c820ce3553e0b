//! The MCP methods, for every transport and both protocol eras.

use std::{borrow::Cow, sync::Arc};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, GetPromptRequestParams, GetPromptResponse,
        GetPromptResult, ListPromptsResult, ListResourcesResult, ListToolsResult, MetaObject,
        PaginatedRequestParams, PromptMessage, ProtocolVersion, ReadResourceRequestParams,
        ReadResourceResponse, ReadResourceResult, ResourceContents, Role, ServerCapabilities,
        ServerConfig, Tool,
    },
    service::RequestContext,
};
use serde_json::json;

use crate::{asker::is_modern, call, server::Server};

type Context = RequestContext<RoleServer>;

/// A [`Server`] as rmcp drives it.
#[derive(Clone)]
pub struct Handler(pub Arc<Server>);

impl Handler {
    /// A modern client has no handshake, so each result says who answered.
    fn signature(&self, context: &Context) -> Option<MetaObject> {
        is_modern(context).then(|| {
            serde_json::from_value(json!({"io.modelcontextprotocol/serverInfo": self.0.identity}))
                .ok()
        })?
    }

    async fn document(&self, name: &str) -> Result<Option<String>, ErrorData> {
        self.0
            .toolset
            .document(name)
            .await
            .map_err(|why| ErrorData::internal_error(format!("The sandbox stopped: {why}."), None))
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let listing = &self.0.listing;
        // Even an empty list is declared: some clients ask for each, and take an error for a failed connection.
        let capabilities = ServerCapabilities::builder()
            .enable_prompts()
            .enable_resources()
            .enable_tools()
            .build();
        ServerConfig::new(capabilities)
            .with_server_info(self.0.identity.clone())
            .with_instructions(&listing.instructions)
    }

    /// Newest first, as SafeLine's server lists them.
    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        ProtocolVersion::KNOWN_VERSIONS
            .iter()
            .rev()
            .cloned()
            .collect()
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.0
            .listing
            .tools
            .iter()
            .find(|tool| tool.name == name)
            .cloned()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self
            .0
            .listing
            .tools
            .iter()
            .filter(|tool| self.0.policy.offers(&tool.name));
        let mut result = ListToolsResult::with_all_items(tools.cloned().collect());
        result.meta = self.signature(&context);
        Ok(result)
    }

    /// A tool that the policy hides still runs, so that the gate's refusal can name the rule.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        if self.get_tool(&request.name).is_none() {
            return Err(ErrorData::invalid_params(
                "Unknown tool; tools/list names those that exist.",
                None,
            ));
        }
        // Boxed, since rmcp moves this future several times, and it is large.
        let mut response = Box::pin(call::run(&self.0, request, &context)).await;
        if let CallToolResponse::Complete(result) = &mut response {
            result.meta = self.signature(&context);
        }
        Ok(response)
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(
            self.0.listing.resources.clone(),
        ))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let is_listed = self
            .0
            .listing
            .resources
            .iter()
            .any(|resource| resource.uri == request.uri);
        match self.document(&request.uri).await?.filter(|_| is_listed) {
            Some(text) => Ok(ReadResourceResult::new(vec![
                ResourceContents::text(text, request.uri).with_mime_type("text/markdown"),
            ])
            .into()),
            None => Err(ErrorData::resource_not_found(
                "Unknown resource; resources/list names those that exist.",
                Some(json!({"uri": request.uri})),
            )),
        }
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(
            self.0.listing.prompts.clone(),
        ))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let is_listed = self
            .0
            .listing
            .prompts
            .iter()
            .any(|prompt| prompt.name == request.name);
        match self.document(&request.name).await?.filter(|_| is_listed) {
            Some(text) => {
                Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).into())
            }
            None => Err(ErrorData::invalid_params(
                "Unknown prompt; prompts/list names those that exist.",
                None,
            )),
        }
    }
}
