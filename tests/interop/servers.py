"""Debian's OpenSSH and PostgreSQL on loopback, each with a scratch folder and accounts of its own."""

import functools
import glob
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import Process, free_port, write_private

ACCOUNT = "deploy"


def keygen(path, kind, *options, passphrase=""):
    """Writes a private key, and returns the public one."""
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", path, *options], check=True)
    return Path(f"{path}.pub").read_text()


@functools.cache
def host_key(kind):
    """The private and the public key. Making an RSA key takes longer than most tests."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "key"
        public = keygen(path, kind)
        return path.read_text(), public


class OpenSsh(Process):
    """Its one account exists only for this server, through nss_wrapper and pam_wrapper."""

    def __init__(self, folder, password, only_prompts=False):
        program = shutil.which("sshd", path="/usr/sbin")
        wrappers = glob.glob("/usr/lib/*/libnss_wrapper.so")
        assert program and wrappers, "install Debian's openssh-server and libnss-wrapper"
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        self.port, self.authorized_keys = free_port(), folder / "authorized_keys"
        self.host_keys = {}
        for kind in ("ed25519", "ecdsa", "rsa"):
            private, self.host_keys[kind] = host_key(kind)
            write_private(folder / kind, private)

        hashed = subprocess.check_output(["openssl", "passwd", "-6", "-stdin"], input=password, text=True).strip()
        accounts = {
            "passwd": f"{ACCOUNT}:x:{os.getuid()}:{os.getgid()}::{folder}:/bin/sh\nsshd:x:65534:65534::/:/bin/false\n",
            "group": f"{ACCOUNT}:x:{os.getgid()}:\n",
            "shadow": f"{ACCOUNT}:{hashed}:20000:0:99999:7:::\n",
        }
        env = {"LD_PRELOAD": wrappers[0]}
        for name, text in accounts.items():
            (folder / name).write_text(text)
            env[f"NSS_WRAPPER_{name.upper()}"] = str(folder / name)

        if only_prompts:
            env = _with_pam(env, folder, password)
        lines = [
            "PasswordAuthentication no\nUsePAM yes" if only_prompts else "",
            f"ListenAddress 127.0.0.1:{self.port}",
            *(f"HostKey {folder / kind}" for kind in self.host_keys),
            f"AuthorizedKeysFile {self.authorized_keys}",
            "PermitRootLogin yes\nStrictModes no\nPidFile none\nLogLevel VERBOSE\n",
        ]
        (folder / "sshd_config").write_text("\n".join(lines))
        super().__init__([program, "-D", "-e", "-f", folder / "sshd_config"], env)
        self.await_log("Server listening")


def _with_pam(env, folder, password):
    wrappers = glob.glob("/usr/lib/*/libpam_wrapper.so")
    assert wrappers, "install Debian's libpam-wrapper"
    module = f"{Path(wrappers[0]).parent}/pam_wrapper/pam_matrix.so passdb={folder}/passdb"
    (folder / "passdb").write_text(f"{ACCOUNT}:{password}:sshd\n")
    (folder / "pam").mkdir()
    (folder / "pam/sshd").write_text("".join(f"{kind} required {module}\n" for kind in ("auth", "account", "session")))
    preloaded = f"{env['LD_PRELOAD']} {wrappers[0]}"
    return env | {"LD_PRELOAD": preloaded, "PAM_WRAPPER": "1", "PAM_WRAPPER_SERVICE_DIR": str(folder / "pam")}


class PostgreSql(Process):
    """Its one role signs in with SCRAM. As root, it runs as Debian's user for it."""

    def __init__(self, password):
        programs = glob.glob("/usr/lib/postgresql/*/bin")
        assert programs, "install Debian's postgresql"
        self._data = tempfile.TemporaryDirectory(prefix="sallyport-postgres-")
        folder, self.port = Path(self._data.name), free_port()
        (folder / "password").write_text(password)
        as_user = []
        if os.geteuid() == 0:
            os.chown(folder, pwd.getpwnam("postgres").pw_uid, -1)
            as_user = [shutil.which("setpriv"), "--reuid=postgres", "--regid=postgres", "--clear-groups"]
        options = ["-U", ACCOUNT, "--pwfile", folder / "password", "-A", "scram-sha-256", "--no-sync"]
        initdb = [*as_user, f"{programs[0]}/initdb", "-D", folder / "data", *options]
        subprocess.run(initdb, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        listening = ["-h", "127.0.0.1", "-p", str(self.port), "-k", folder]
        super().__init__([*as_user, f"{programs[0]}/postgres", "-D", folder / "data", *listening], cwd=folder)
        self.await_log("ready to accept connections")

    def close(self):
        super().close()
        self._data.cleanup()
