# From the root of a clone of kx: docker build -f examples/ci/argocd/Dockerfile -t registry.example.com/kx-argocd:1 .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -tags kustomize_disable_go_plugin_support -o /kx ./cmd/kx

FROM alpine:3.22
# git fetches remote bases and git sources, sops decrypts, and helm serves kustomizations that have helmCharts.
# curl is for the GitLab recipe, which uses this image too.
RUN apk add --no-cache ca-certificates curl git helm openssh-client-default sops
COPY --from=build /kx /usr/local/bin/kx
COPY examples/ci/argocd/plugin.yaml /home/argocd/cmp-server/config/plugin.yaml
ENV HOME=/tmp
USER 999
