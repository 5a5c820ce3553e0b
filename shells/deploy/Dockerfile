# From the root of the repository: docker build -f shells/deploy/Dockerfile -t sallyport .

FROM rust:1.95-bookworm AS build
RUN rustup target add wasm32-wasip2
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked \
    && install -D target/release/sallyport /app/sallyport

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 1654 sallyport \
    && useradd --uid 1654 --gid 1654 --no-create-home --shell /usr/sbin/nologin sallyport \
    && install -d -o 1654 -g 1654 -m 0700 /var/lib/sallyport /var/lib/safeline-mcp
COPY --from=build /app/sallyport /app/sallyport
COPY LICENSE /usr/share/doc/sallyport/LICENSE

# Called by one of these names, the binary takes the arguments of the server that it replaces.
RUN for name in SafeguardMcp safeguard-mcp mcp-server safeline-mcp; do ln -s sallyport "/app/$name"; done

# The MCP registry takes this label as proof that the image belongs to its entry. The release workflow sets it.
ARG MCP_SERVER_NAME=sallyport
LABEL io.modelcontextprotocol.server.name="$MCP_SERVER_NAME" \
      org.opencontainers.image.title="Sallyport" \
      org.opencontainers.image.description="The MCP server between an AI agent and its security appliances" \
      org.opencontainers.image.licenses="Apache-2.0"

ENV PATH="/app:$PATH" \
    ASPNETCORE_URLS=http://0.0.0.0:8080
WORKDIR /app
USER 1654:1654
EXPOSE 8080
ENTRYPOINT ["/app/sallyport"]
CMD ["safeguard", "--http"]
