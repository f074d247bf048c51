# From the root of a clone of kx: docker build -f examples/ci/argocd/Dockerfile -t registry.example.com/kx-argocd:1 .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -tags kustomize_disable_go_plugin_support -o /kx ./cmd/kx

FROM alpine:3.22
# helm is for projects with chart sources.
RUN apk add --no-cache ca-certificates helm
COPY --from=build /kx /usr/local/bin/kx
COPY examples/ci/argocd/plugin.yaml /home/argocd/cmp-server/config/plugin.yaml
ENV HOME=/tmp
USER 999
