VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PREFIX    ?= /usr/local
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
ARCH      ?= $(shell go env GOARCH)
IMAGE     ?= localhost/weft:devel
DIST      ?= dist

# Where the sandbox's servers come from: "found" at run time, or built from "source".
SERVERS ?= $(if $(or $(WEFT_KUBE_BIN),$(shell command -v micromamba)),found,source)
servers := $(if $(filter source,$(SERVERS)),controlplane)

ldflags := -s -w -X example.com/weft/internal/version.Version=$(VERSION)
static  := CGO_ENABLED=0 go build -trimpath -ldflags '$(ldflags)'

# kubectl refuses a server that does not know its own version.
kube := $(shell awk '$$1 == "k8s.io/kubernetes" {print $$2}' cmd/weft-controlplane/go.mod)
kube_ldflags := -s -w $(addprefix -X k8s.io/component-base/version.,\
	gitVersion=$(kube) gitMajor=1 gitMinor=$(word 2,$(subst ., ,$(kube))))

.PHONY: build help controlplane demo test test-chart test-install test-operators backstage chaos bench lint generate manifests install dist image clean

build: ## Build bin/weft
	go build -ldflags '$(ldflags)' -o bin/weft ./cmd/weft

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-13s %s\n", $$1, $$2}' Makefile

controlplane: bin/weft-controlplane ## Build the sandbox's servers from source

bin/weft-controlplane: $(wildcard cmd/weft-controlplane/*.go cmd/weft-controlplane/go.*)
	@echo "Building etcd and Kubernetes $(kube). The first time, this takes many minutes."
	@(while sleep 30 >/dev/null 2>&1 && kill -0 $$$$ 2>/dev/null; do echo "  still building"; done) & ticker=$$!; \
	go -C cmd/weft-controlplane build -ldflags '$(kube_ldflags)' -o ../../$@ .; \
	status=$$?; kill $$ticker; exit $$status

demo: build $(servers) ## Watch a WebApp come up in a sandbox
	bin/weft demo

# Many packages start a control plane, so more at once would only slow each other down. The longest start first.
test: $(servers) ## Run the tests; those that need kubectl, helm, kustomize or nvim are skipped without a recent one
	go test -p 2 -timeout 20m ./test/integration ./test/live ./...

test-chart: $(servers) ## Test the chart and the manifests; needs helm and kustomize
	CI=true go test ./test/e2e -run Chart -count 1

test-install: $(servers) ## Test install, dist and image for this machine's platform
	go test ./test/e2e -run Release -count 1 -timeout 60m -args -long

test-operators: $(servers) ## Test with real cert-manager and Flux; the first time, building them takes minutes
	test/operators/programs/build
	go test ./test/operators -count 1 -parallel 16 -timeout 20m -args -long

backstage: build $(servers) ## Test the Backstage template with Backstage's own packages; needs Node
	test/backstage/run

chaos: $(servers) ## Run the long fault test and its mutants
	go test ./test/chaos -timeout 60m -v -args -long

bench: $(servers) ## Measure the controller; PEER names another one's program, N the number of instances
	go run ./test/bench

# The linter's cache finds results by the content of a package, but they hold the paths of the checkout
# that was linted first. Once that one is gone, "nolint" comments are no longer found. So each checkout has its own.
lint: ## Run go vet, golangci-lint and gofmt
	go vet ./...
	GOLANGCI_LINT_CACHE="$(CURDIR)/bin/.lint-cache" golangci-lint run --timeout 30m
	@unformatted=$$(gofmt -l $$(git ls-files '*.go' ':!:*/testdata/*')) && test -z "$$unformatted" || \
		{ echo "run gofmt -w on: $$unformatted"; exit 1; }

generate: ## Regenerate code and CRDs
	go generate ./...

manifests: ## Render deploy/kustomize from the chart; needs helm
	manifests=$$(helm template weft deploy/chart --namespace weft-system --kube-version $(kube)) && \
	printf '# Rendered from ../chart by `make manifests`. Do not edit.\n%s\n' "$$manifests" | \
	grep -Ev '^ *(helm.sh/chart|app.kubernetes.io/(managed-by|version)):' >deploy/kustomize/weft.yaml

install: build $(servers) ## Install weft and kubectl-weft into PREFIX/bin
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/weft $(if $(servers),bin/weft-controlplane) "$(DESTDIR)$(PREFIX)/bin"
	ln -sf weft "$(DESTDIR)$(PREFIX)/bin/kubectl-weft"

dist: ## Write an archive for each of PLATFORMS, and their checksums, into DIST
	@mkdir -p "$(DIST)"
	@set -e; stage=$$(mktemp -d); trap 'rm -r "$$stage"' EXIT; cp LICENSE README.md "$$stage"; \
	for platform in $(PLATFORMS); do \
		export GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		archive="$(DIST)/weft_$(VERSION)_$${GOOS}_$$GOARCH.tar.gz"; echo "Building $$archive"; \
		$(static) -o "$$stage/weft" ./cmd/weft; \
		$(if $(servers),CGO_ENABLED=0 go -C cmd/weft-controlplane build -trimpath -ldflags '$(kube_ldflags)' -o "$$stage/weft-controlplane" .;) \
		tar -C "$$stage" -czf "$$archive" $$(ls "$$stage"); \
	done
	cd "$(DIST)" && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) weft_$(VERSION)_*.tar.gz >checksums.txt

image: ## Write the image IMAGE for linux/ARCH into DIST, without Docker
	@mkdir -p "$(DIST)"
	GOOS=linux GOARCH=$(ARCH) $(static) -o bin/weft-linux-$(ARCH) ./cmd/weft
	go run ./deploy/image -program bin/weft-linux-$(ARCH) -arch $(ARCH) -name '$(IMAGE)' -o "$(DIST)/weft_$(VERSION)_linux_$(ARCH).oci.tar"

clean: ## Remove bin and dist
	rm -rf bin dist
