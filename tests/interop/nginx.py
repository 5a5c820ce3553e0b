"""A real reverse proxy on loopback: round robin over replicas, or a bearer for a suite that can send none."""

import os
import shutil
import tempfile
from pathlib import Path

from harness import Process, free_port

CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  log_format hops '$upstream_addr $request_method $uri';
  access_log hops.log hops;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
  upstream replicas {{ {replicas} }}
  server {{
    listen 127.0.0.1:{port};
    location / {{
      proxy_pass http://replicas;
      proxy_http_version 1.1;
      proxy_buffering off;
      proxy_next_upstream off;
      proxy_set_header Host $http_host;
      proxy_set_header Authorization "{authorization}";
    }}
  }}
}}
"""


class Nginx(Process):
    """It never retries on another replica, so a step that one replica cannot serve fails its test."""

    def __init__(self, replica_ports, port=None, bearer=None):
        program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "nginx is missing: install Debian's nginx-light"
        port = port or free_port()
        replicas = " ".join(f"server 127.0.0.1:{replica} max_fails=0;" for replica in replica_ports)
        authorization = f"Bearer {bearer}" if bearer else "$http_authorization"
        self._prefix = tempfile.TemporaryDirectory(prefix="sallyport-nginx-")
        folder = Path(self._prefix.name)
        (folder / "nginx.conf").write_text(CONFIG.format(port=port, replicas=replicas, authorization=authorization))
        super().__init__([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
        self.await_port(port)
        self.url, self._hops = f"http://127.0.0.1:{port}", folder / "hops.log"
        self.mcp_url = f"{self.url}/mcp"

    def close(self):
        super().close()
        self._prefix.cleanup()

    def served_by(self, request):
        """The replica of each finished request such as `POST /token`, in order."""
        hops = (line.split(" ", 1) for line in self._hops.read_text().splitlines())
        return [replica for replica, served in hops if served == request]
