//! A simulator, and the command line that points the binary at it.

use std::ops::Deref;

use sallyport_demo::Options;

use crate::{
    Client, Era, HttpServer, PASSWORD, Program, Received, Simulator, Variables, free_port,
    shared_data,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    Stdio,
    Http,
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap()
        .block_on(future)
}

/// A simulated Safeguard appliance.
pub struct Vault {
    simulator: Simulator,
    /// `sallyport safeguard` with the host and its CA, and no way to sign in but by device code.
    pub program: Program,
}

impl Vault {
    pub fn start() -> Self {
        Self::serving(Options::default())
    }

    /// With a real appliance's OpenAPI files. None, and the test is skipped, if they are not there.
    pub fn with_real_specs() -> Option<Self> {
        Some(Self::serving(Options {
            specs: Some(shared_data("safeguard-openapi")?),
            port: 0,
        }))
    }

    pub fn serving(options: Options) -> Self {
        let simulator = block_on(Simulator::safeguard(options)).unwrap();
        let program = Program::default().args(&["safeguard"]);
        let ca_file = program.write("ca.pem", simulator.ca_pem());
        Self {
            program: program.env(&[
                ("SAFEGUARD_HOST", &simulator.host()),
                ("SAFEGUARD_CA_FILE", &ca_file),
            ]),
            simulator,
        }
    }

    /// The program with this user's password.
    pub fn as_user(&self, user: &str) -> Program {
        self.program.env(&[
            ("SAFEGUARD_PROVIDER", "local"),
            ("SAFEGUARD_USER", user),
            ("SAFEGUARD_PASSWORD", PASSWORD),
        ])
    }

    /// A stdio server that signs in as `admin`.
    pub fn stdio(&self, era: Era, variables: Variables) -> Client {
        Client::stdio(&self.as_user("admin").env(variables), era)
    }

    pub fn client(&self) -> Client {
        self.stdio(Era::Modern, &[])
    }

    pub fn http(&self, variables: Variables) -> HttpServer {
        HttpServer::start(
            &self
                .program
                .args(&["--http", "--urls", "http://127.0.0.1:0"])
                .env(variables),
        )
    }

    /// Runs `test` as `admin` over both transports in both eras, forgetting what was received before each.
    pub fn on_every_transport(
        &self,
        variables: Variables,
        mut test: impl FnMut(Client, Transport, Era),
    ) {
        let server = self.http(variables);
        for (transport, era) in every_way() {
            self.clear();
            let client = if transport == Transport::Stdio {
                self.stdio(era, variables)
            } else {
                server.client(era, &self.token("admin"))
            };
            test(client, transport, era);
        }
    }

    /// What tools sent: everything but sign-in and the OpenAPI files.
    pub fn requests(&self) -> Vec<Received> {
        let is_ours = |path: &str| {
            ["/RSTS/", "/swagger/", "/Token/", "/AuthenticationProviders"]
                .iter()
                .any(|part| path.contains(part))
        };
        self.received()
            .into_iter()
            .filter(|request| !is_ours(&request.path))
            .collect()
    }

    /// The same, each as `METHOD /v4/path`.
    pub fn routes(&self) -> Vec<String> {
        let route = |request: Received| {
            format!(
                "{} {}",
                request.method,
                &request.path[request.path.find("/v4/").unwrap_or(0)..]
            )
        };
        self.requests().into_iter().map(route).collect()
    }

    /// Of those, the ones that are not a GET.
    pub fn writes(&self) -> Vec<String> {
        self.routes()
            .into_iter()
            .filter(|route| !route.starts_with("GET "))
            .collect()
    }
}

fn every_way() -> impl Iterator<Item = (Transport, Era)> {
    let ways = [Transport::Stdio, Transport::Http]
        .into_iter()
        .flat_map(|transport| [(transport, Era::Legacy), (transport, Era::Modern)]);
    ways.inspect(|way| eprintln!("over {way:?}"))
}

impl Deref for Vault {
    type Target = Simulator;

    fn deref(&self) -> &Simulator {
        &self.simulator
    }
}

/// Two simulated SafeLine consoles, configured as the instances `a` ("Production A") and `b` ("Staging B").
pub struct Waf {
    pub a: Simulator,
    pub b: Simulator,
    /// `sallyport safeline`, in a folder with `config.yaml`, `a.token`, `a.pem`, `b.token` and `b.pem`.
    pub program: Program,
    /// The text of `config.yaml`. It ends inside instance `b`.
    pub config: String,
}

impl Waf {
    /// `more` is appended to the config, such as a `tools:` list.
    pub fn start(more: &str) -> Self {
        let [a, b] = [(); 2].map(|()| block_on(Simulator::safeline(Options::default())).unwrap());
        let program = Program::default().args(&["safeline"]);
        let mut config =
            "server: {name: Test WAF, version: \"2.0.0\", host: 127.0.0.1, port: 5678}\nlogger: {}\ninstances:\n"
                .to_owned();
        for (id, name, simulator) in [("a", "Production A", &a), ("b", "Staging B", &b)] {
            program.write(&format!("{id}.token"), simulator.token("admin"));
            program.write(&format!("{id}.pem"), simulator.ca_pem());
            let url = format!("https://{}", simulator.host());
            config += &format!(
                "  - id: {id}\n    display_name: {name}\n    base_url: {url}\n    token_file: {id}.token\n    ca_file: {id}.pem\n"
            );
        }
        config += more;
        program.write("config.yaml", &config);
        Self {
            a,
            b,
            program,
            config,
        }
    }

    pub fn stdio(&self, era: Era) -> Client {
        Client::stdio(&self.program.args(&["--stdio"]), era)
    }

    pub fn http(&self, variables: Variables) -> HttpServer {
        HttpServer::start(
            &self
                .program
                .env(&[("LISTEN_PORT", &free_port().to_string())])
                .env(variables),
        )
    }

    pub fn on_every_transport(&self, mut test: impl FnMut(Client, Transport, Era)) {
        let server = self.http(&[]);
        for (transport, era) in every_way() {
            self.a.clear();
            self.b.clear();
            test(
                if transport == Transport::Stdio {
                    self.stdio(era)
                } else {
                    server.client(era, "")
                },
                transport,
                era,
            );
        }
    }
}
