//! Which service and catalog operation a call is for. Without a catalog, the path's first segment decides.

use super::call::Call;
use sallyport_guest::{
    Method, Notice, Service,
    catalog::{self, Operation},
    http,
};

use crate::target::{self, Pairs};

const APPLIANCE_ROOTS: [&str; 23] = [
    "A2AService",
    "ApplianceStatus",
    "Backups",
    "BmcConfiguration",
    "CpuStatuses",
    "DiagnosticPackage",
    "DiskStatus",
    "HardwareStatus",
    "Health",
    "MaintenanceSchedules",
    "MemoryStatus",
    "NetworkDiagnostics",
    "NetworkDnsSuffixConfig",
    "NetworkInterfaces",
    "NtpClientConfig",
    "NtpClientStatus",
    "OfflineWorkflowConfig",
    "OperatingSystem",
    "Patch",
    "Service",
    "SupportBundle",
    "SystemTime",
    "Version",
];

pub struct Route {
    pub service: Service,
    /// For a PATCH that the appliance lacks, this is the PUT that carries it out.
    pub operation: Option<Operation>,
    /// What the path supports in this service. Empty if the catalog does not know it.
    pub methods: Vec<Method>,
    /// A second service that has the same path, when the caller chose neither.
    also_in: Option<Service>,
}

impl Route {
    pub fn of(call: &Call) -> Result<Self, String> {
        let fitting = if catalog::status().is_ok() {
            catalog::route(&call.path)
        } else {
            Vec::new()
        };
        Self::choose(call, fitting)
    }

    /// The property paths of its reply.
    pub fn properties(&self) -> Vec<String> {
        self.operation
            .as_ref()
            .map(|known| catalog::properties(known.id))
            .unwrap_or_default()
    }

    /// `fitting` is the catalog's answer for the call's path, closest first.
    pub fn choose(call: &Call, mut fitting: Vec<Operation>) -> Result<Self, String> {
        if let (Some(chosen), Some(home)) =
            (call.service, fitting.first().map(|closest| closest.service))
        {
            fitting.retain(|operation| operation.service == chosen);
            if fitting.is_empty() {
                return Err(format!(
                    "This path belongs to {}. Leave `service` out.",
                    target::service_name(home)
                ));
            }
        }
        let with = |method| fitting.iter().find(|operation| operation.method == method);
        let operation = with(call.method)
            .or_else(|| with(Method::Put).filter(|_| call.method == Method::Patch));
        let closest = operation.or(fitting.first());
        let service = closest
            .map(|found| found.service)
            .or(call.service)
            .unwrap_or_else(|| service_of(&call.path));
        let same_path = fitting
            .iter()
            .filter(|other| closest.is_some_and(|found| found.template == other.template));
        let (here, elsewhere): (Vec<_>, Vec<_>) =
            same_path.partition(|other| other.service == service);
        Ok(Self {
            service,
            operation: operation.cloned(),
            methods: here.iter().map(|other| other.method).collect(),
            also_in: elsewhere.first().map(|other| other.service),
        })
    }

    /// The names of the operation's query options, if it is known.
    pub fn options(&self) -> Option<Vec<&str>> {
        let in_query = self
            .operation
            .as_ref()?
            .parameters
            .iter()
            .filter(|parameter| !parameter.in_path);
        Some(in_query.map(|parameter| parameter.name.as_str()).collect())
    }

    /// None if the operation is unknown.
    pub fn takes(&self, option: &str) -> Option<bool> {
        self.options()
            .map(|options| options.iter().any(|name| name.eq_ignore_ascii_case(option)))
    }

    pub fn request(&self, call: &Call, query: Pairs) -> http::Request {
        http::Request {
            query,
            body: call.body.clone(),
            with_file: call.with_file,
            ..http::Request::new(self.service, call.method, call.path.clone())
        }
    }

    /// A GET of the call's path, with no options.
    pub fn plain_read(&self, call: &Call) -> http::Request {
        http::Request::new(self.service, Method::Get, call.path.clone())
    }

    /// Whether the policy refuses the call whatever its options.
    pub fn is_refused(&self, call: &Call) -> bool {
        matches!(
            http::judge("Safeguard_Execute", &self.request(call, Pairs::new())),
            http::Verdict::Refused(_)
        )
    }

    pub fn ambiguity(&self) -> Option<Notice> {
        let (used, other) = (
            target::service_name(self.service),
            target::service_name(self.also_in?),
        );
        let notice = Notice::new(
            "service_ambiguous",
            format!("{used} was used, but {other} has this path too."),
        );
        Some(notice.suggest(format!("For that one, pass `service` as \"{other}\".")))
    }
}

pub fn service_of(path: &[String]) -> Service {
    match path.first() {
        Some(root) if root.eq_ignore_ascii_case("Status") => Service::Notification,
        Some(root)
            if APPLIANCE_ROOTS
                .iter()
                .any(|known| known.eq_ignore_ascii_case(root)) =>
        {
            Service::Appliance
        }
        _ => Service::Core,
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use sallyport_guest::catalog::{Parameter, Upload};

    fn operation(service: Service, method: Method, options: &[&str]) -> Operation {
        let parameter = |name: &&str| Parameter {
            name: (*name).into(),
            kind: "string".into(),
            in_path: false,
            required: false,
            preferred: false,
        };
        Operation {
            id: 0,
            service,
            method,
            template: "/v4/Any".into(),
            summary: String::new(),
            takes: Upload::Nothing,
            returns_list: true,
            parameters: options.iter().map(parameter).collect(),
            role: String::new(),
        }
    }

    /// The route of a Core operation with these options, or of one that no catalog knows.
    pub fn route(call: &Call, options: Option<&[&str]>) -> Route {
        let fitting = options.map(|options| operation(Service::Core, call.method, options));
        Route::choose(call, fitting.into_iter().collect()).unwrap()
    }

    #[test]
    fn each_service_is_reached_without_a_catalog() {
        for (path, service) in [
            ("/v4/Status", Service::Notification),
            ("/v4/version", Service::Appliance),
            ("/v4/Cluster/Patch/PreconditionCheck", Service::Core),
        ] {
            assert_eq!(
                route(&Call::of("GET", path), None).service,
                service,
                "{path}"
            );
        }
    }

    #[test]
    fn a_path_in_two_services_can_be_chosen() {
        let choose = |service| {
            let both = [Service::Core, Service::Appliance]
                .map(|service| operation(service, Method::Put, &[]));
            let route = Route::choose(
                &Call {
                    service,
                    ..Call::of("PATCH", "/v4/Settings/x")
                },
                both.into(),
            )
            .ok()?;
            Some((
                route.operation.as_ref()?.service,
                route.ambiguity().is_some(),
            ))
        };
        assert_eq!(choose(None), Some((Service::Core, true)));
        assert_eq!(
            choose(Some(Service::Appliance)),
            Some((Service::Appliance, false))
        );
        assert_eq!(choose(Some(Service::Notification)), None);
    }
}
