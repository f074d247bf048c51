VERSION    ?= $(shell git describe --tags --always --dirty 2>/dev/null)
BINDIR     ?= $(or $(shell go env GOBIN),$(firstword $(subst :, ,$(shell go env GOPATH)))/bin)
TAGS       ?=
TESTFLAGS  ?=
BENCHFLAGS ?=
SEEDS      ?= 200

.PHONY: build install demo test lint faults bench generate clean

build:
	go build -tags '$(TAGS)' -ldflags '$(if $(VERSION),-X main.version=$(VERSION))' -o bin/kx ./cmd/kx

# The link makes it a kubectl plugin.
install: build
	install -d '$(DESTDIR)$(BINDIR)'
	install bin/kx '$(DESTDIR)$(BINDIR)/kx'
	ln -sf kx '$(DESTDIR)$(BINDIR)/kubectl-kx'

demo: build
	GOOS=wasip1 GOARCH=wasm go build -o examples/demo/mirror.wasm ./examples/transforms/go
	PATH="$(CURDIR)/bin:$$PATH" go run ./internal/testing/controlplane/up sh examples/demo/run.sh

test:
	go test -timeout 30m $(TESTFLAGS) ./...

lint:
	golangci-lint run
	go vet ./...

faults:
	go test -count 1 -timeout 2h -v ./e2e -run '^TestFaults$$' -fault-seeds $(SEEDS)

# The peers are the pinned ones where .ci/run has installed them, else those on PATH.
bench: CI_CACHE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/kx-ci
bench: bin/kubeconform
	PATH="$(CI_CACHE)/tools/bin:$(CI_CACHE)/languages/bin:$$PATH:$(CURDIR)/bin" go run ./internal/testing/bench $(BENCHFLAGS)

bin/kubeconform:
	GOBIN='$(CURDIR)/bin' go install -ldflags '-X main.version=v0.8.0' github.com/yannh/kubeconform/cmd/kubeconform@v0.8.0

generate:
	go generate ./...

clean:
	rm -rf bin dist examples/demo/mirror.wasm
