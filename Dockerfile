# The default build, without video.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
# Certificates for mqtts:// and sslmode=require, and zones for --tz.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 wayside
COPY --from=build /source/target/release/wayside /usr/local/bin/
USER 1000
WORKDIR /home/wayside
EXPOSE 7878
ENTRYPOINT ["wayside"]
CMD ["demo"]
