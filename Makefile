DIST      ?= dist
VERSION   ?= $(shell git describe --tags --always --dirty)
FUNCTIONS := receiver processor notifier reconciler api
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64.exe windows-arm64.exe

BUILD     := CGO_ENABLED=0 go build -trimpath
ARTEFACTS := $(PLATFORMS:%=paidup-%) $(FUNCTIONS:%=%.zip) template.yaml samconfig.toml LICENSE

.PHONY: test lint vuln dist FORCE
.DELETE_ON_ERROR:

test:
	go test ./...

lint:
	.ci/run vet lint template

vuln:
	go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 ./...

# The CLI for each platform, and a directory from which "sam deploy" needs no Go.
dist: $(ARTEFACTS:%=$(DIST)/%)
	cd $(DIST) && shasum -a 256 $(ARTEFACTS) > SHA256SUMS

# Go knows what is out of date, so make always asks it.
$(DIST)/paidup-%: FORCE
	GOOS=$(firstword $(subst -, ,$*)) GOARCH=$(basename $(lastword $(subst -, ,$*))) $(BUILD) \
		-ldflags '-s -w -X github.com/paidup-dev/paidup/internal/cli.version=$(VERSION)' -o $@ ./cmd/paidup

$(DIST)/%.zip: FORCE
	GOOS=linux GOARCH=arm64 $(BUILD) -tags lambda.norpc -ldflags '-s -w' -o $(DIST)/$*/bootstrap ./functions/$*
	rm -f $@
	zip -q -j -X $@ $(DIST)/$*/bootstrap
	rm -r $(DIST)/$*

$(DIST)/template.yaml: template.yaml
	@mkdir -p $(@D)
	sed -e '/BuildMethod/d' -e 's|CodeUri: functions/\(.*\)|CodeUri: \1.zip|' $< > $@

$(DIST)/samconfig.toml $(DIST)/LICENSE: $(DIST)/%: %
	@mkdir -p $(@D)
	cp $< $@
