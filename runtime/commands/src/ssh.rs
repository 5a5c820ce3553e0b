//! One command over SSH: the stored host key or nothing, one try at signing in, and one exec channel.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use russh::{
    ChannelMsg, Disconnect, MethodKind, Sig,
    client::{self, AuthResult, Handle, KeyboardInteractiveAuthResponse as Dialogue},
    keys::{self, Algorithm, HashAlg, PrivateKeyWithHashAlg, PublicKey, PublicKeyOrCertificate},
};
use sallyport_gate::{Connected, Ran, SendError};
use sallyport_policy::{Login, LoginSecret, visible};
use tokio::{
    net::TcpStream,
    time::{Instant, timeout, timeout_at},
};

use crate::output::{End, Output};

/// For connecting, and again for signing in.
const HANDSHAKE_TIME: Duration = Duration::from_secs(20);
const CLOSING_TIME: Duration = Duration::from_secs(2);
const STORE_KEY: &str =
    "An asset administrator can store it with POST /v4/Assets/{id}/DiscoverSshHostKey";

/// A machine, as the appliance knows it.
pub(crate) struct Server {
    address: String,
    key: PublicKey,
}

pub(crate) struct Session {
    handle: Handle<Verifier>,
    /// Closes the connection when dropped, which dropping the handle alone does not.
    _socket: Hangup,
    account: String,
    line: String,
    time_limit: Duration,
}

struct Verifier(PublicKey);

struct Hangup(std::net::TcpStream);

impl Server {
    pub fn of(login: &Login) -> Result<Self, String> {
        let asset = &login.asset;
        let address = login
            .address
            .as_deref()
            .ok_or_else(|| format!("the appliance has no address for {asset}"))?;
        let stored = login.host_key.as_deref().ok_or_else(|| format!("the appliance has no SSH host key for {asset}, so the machine cannot be told from another. {STORE_KEY}"))?;
        // An OpenSSH line has the key after its type, and perhaps after a host name.
        let key = stored
            .split_whitespace()
            .find_map(|word| keys::parse_public_key_base64(word).ok());
        let key = key.ok_or_else(|| format!("the SSH host key of {asset} is no Ed25519, ECDSA or RSA key, as an OpenSSH line or in base64. {STORE_KEY}"))?;
        Ok(Self {
            address: address.trim_matches(['[', ']']).to_owned(),
            key,
        })
    }

    pub fn fingerprint(&self) -> String {
        self.key.fingerprint(HashAlg::Sha256).to_string()
    }

    /// Returns once the machine has proved that it holds the stored key.
    pub async fn connect(
        self,
        login: &Login,
        line: String,
        time_limit: Duration,
    ) -> Result<Session, String> {
        // A machine has several keys, and must show the one that is stored.
        let algorithms = match self.key.algorithm() {
            Algorithm::Rsa { .. } => [HashAlg::Sha512, HashAlg::Sha256]
                .map(|hash| Algorithm::Rsa { hash: Some(hash) })
                .to_vec(),
            other => vec![other],
        };
        let mut config = client::Config::default();
        config.preferred.key = algorithms.into();
        let connecting = async {
            let socket = TcpStream::connect((self.address.as_str(), login.port))
                .await?
                .into_std()?;
            let hangup = Hangup(socket.try_clone()?);
            let handle = client::connect_stream(
                Arc::new(config),
                TcpStream::from_std(socket)?,
                Verifier(self.key.clone()),
            )
            .await?;
            Ok((handle, hangup))
        };
        let place = visible(&format!("{} port {}", self.address, login.port));
        match timeout(HANDSHAKE_TIME, connecting).await {
            Ok(Ok((handle, socket))) => Ok(Session {
                handle,
                _socket: socket,
                account: login.account.clone(),
                line,
                time_limit,
            }),
            Ok(Err(
                russh::Error::UnknownKey
                | russh::Error::WrongServerSig
                | russh::Error::NoCommonAlgo {
                    kind: russh::AlgorithmKind::Key,
                    ..
                },
            )) => Err(format!(
                "The machine at {place} does not have the host key that the appliance stores ({}). \
                 It may have been rebuilt, or be another machine: tell the person.",
                self.fingerprint()
            )),
            Ok(Err(russh::Error::IO(error))) => {
                Err(format!("No SSH connection to {place}: {error}."))
            }
            Ok(Err(russh::Error::NoCommonAlgo { .. })) => Err(format!(
                "The SSH server at {place} offers only algorithms that are too old."
            )),
            Ok(Err(_)) => Err(format!(
                "The server at {place} did not complete an SSH handshake."
            )),
            Err(_) => Err(format!(
                "No SSH connection to {place} within {} seconds.",
                HANDSHAKE_TIME.as_secs()
            )),
        }
    }
}

impl client::Handler for Verifier {
    type Error = russh::Error;

    async fn check_server_key(
        &mut self,
        shown: &PublicKeyOrCertificate,
    ) -> Result<bool, Self::Error> {
        Ok(
            matches!(shown, PublicKeyOrCertificate::PublicKey { key, .. } if key.key_data() == self.0.key_data()),
        )
    }
}

impl Drop for Hangup {
    fn drop(&mut self) {
        let _ = self.0.shutdown(std::net::Shutdown::Both);
    }
}

#[async_trait]
impl Connected for Session {
    async fn run(mut self: Box<Self>, secret: LoginSecret) -> Result<Ran, SendError> {
        let signed_in = timeout(HANDSHAKE_TIME, self.sign_in(&secret)).await;
        signed_in
            .unwrap_or(Err(Failure::Broken))
            .map_err(|failure| SendError::NotSent(failure.text().into()))?;
        let mut output = Output::default();
        let end = self.execute(&mut output).await;
        let _ = timeout(
            CLOSING_TIME,
            self.handle.disconnect(Disconnect::ByApplication, "", "en"),
        )
        .await;
        Ok(output.finish(end?, &secret))
    }
}

/// Why the sign-in failed. No text repeats the server's words, which may hold the password.
enum Failure {
    Rejected,
    NoMethod,
    UnreadableKey,
    Broken,
}

impl Failure {
    fn text(&self) -> &'static str {
        match self {
            Self::Rejected => {
                "The machine rejected the credential. Do not try again, which may lock the account: an administrator can check it with CheckPassword or CheckSshKey."
            }
            Self::NoMethod => {
                "The machine takes no password alone for this account. Open an access request of type SshKey."
            }
            Self::UnreadableKey => {
                "The key that was checked out is no Ed25519, ECDSA or RSA key that its passphrase opens."
            }
            Self::Broken => "The SSH connection broke off during the sign-in.",
        }
    }
}

impl From<russh::Error> for Failure {
    fn from(_: russh::Error) -> Self {
        Self::Broken
    }
}

impl Session {
    async fn sign_in(&mut self, secret: &LoginSecret) -> Result<(), Failure> {
        let is_signed_in = match secret {
            LoginSecret::Password(password) => self.give_password(password).await?,
            LoginSecret::Key { text, passphrase } => {
                // Opening an encrypted key is slow by design.
                let (text, passphrase) = (text.clone(), passphrase.clone());
                let opening = tokio::task::spawn_blocking(move || {
                    keys::decode_secret_key(&text, passphrase.as_deref().map(String::as_str)).ok()
                });
                let key = opening.await.ok().flatten().ok_or(Failure::UnreadableKey)?;
                let key = PrivateKeyWithHashAlg::new(Arc::new(key), Some(HashAlg::Sha512));
                self.handle
                    .authenticate_publickey(&self.account, key)
                    .await?
                    .success()
            }
        };
        if is_signed_in {
            Ok(())
        } else {
            Err(Failure::Rejected)
        }
    }

    /// Asks which methods there are first, so that a wrong password counts as one failure.
    async fn give_password(&mut self, password: &str) -> Result<bool, Failure> {
        let AuthResult::Failure {
            remaining_methods, ..
        } = self.handle.authenticate_none(&self.account).await?
        else {
            return Ok(true);
        };
        if remaining_methods.contains(&MethodKind::Password) {
            return Ok(self
                .handle
                .authenticate_password(&self.account, password)
                .await?
                .success());
        }
        if !remaining_methods.contains(&MethodKind::KeyboardInteractive) {
            return Err(Failure::NoMethod);
        }
        let mut password = Some(password.to_owned());
        let mut dialogue = self
            .handle
            .authenticate_keyboard_interactive_start(&self.account, None)
            .await?;
        while let Dialogue::InfoRequest { prompts, .. } = &dialogue {
            let answers = match &prompts[..] {
                [] => Vec::new(),
                [only] if !only.echo => vec![password.take().ok_or(Failure::Rejected)?],
                _ => return Err(Failure::NoMethod),
            };
            dialogue = self
                .handle
                .authenticate_keyboard_interactive_respond(answers)
                .await?;
        }
        Ok(matches!(dialogue, Dialogue::Success))
    }

    async fn execute(&mut self, output: &mut Output) -> Result<End, SendError> {
        let deadline = Instant::now() + self.time_limit;
        let refused = || SendError::NotSent("The machine lets this account run no command.".into());
        let opening = timeout_at(deadline, self.handle.channel_open_session()).await;
        let mut channel = opening.map_err(|_| refused())?.map_err(|_| refused())?;
        channel
            .exec(true, self.line.as_bytes())
            .await
            .map_err(|_| refused())?;
        let _ = channel.eof().await;

        let mut end = End::Lost;
        let receiving = async {
            while let Some(message) = channel.wait().await {
                match message {
                    ChannelMsg::Data { data } => output.stdout.push(&data),
                    ChannelMsg::ExtendedData { data, .. } => output.stderr.push(&data),
                    ChannelMsg::ExitStatus { exit_status } => end = End::Exit(exit_status),
                    ChannelMsg::ExitSignal { .. } => end = End::Killed,
                    ChannelMsg::Failure => return Err(refused()),
                    _ => {}
                }
            }
            Ok(())
        };
        match timeout_at(deadline, receiving).await {
            Ok(received) => received.map(|()| end),
            // Something that it left running holds the channel open.
            Err(_) if !matches!(end, End::Lost) => Ok(end),
            Err(_) => {
                let _ = timeout(CLOSING_TIME, channel.signal(Sig::KILL)).await;
                Ok(End::TimeLimit(self.time_limit))
            }
        }
    }
}
