package deploytest

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// sam sends a saved parameter with every deploy, and leaves any other as the stack has it.
func TestSamconfigSavesNothingThatAnUpgradeCouldUndo(t *testing.T) {
	var section string
	saved := map[string]string{}
	for line := range strings.Lines(string(read(t, "samconfig.toml"))) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), " = "); {
		case strings.HasPrefix(key, "["):
			section = key
		case key == "parameter_overrides", key == "stack_name", key == "region":
			saved[section] += value
		}
	}
	expect(t, "what is saved", saved, map[string]string{
		"[test.deploy.parameters]": `"paidup-test""StripeMode=test"`, "[live.deploy.parameters]": `"paidup-live""StripeMode=live"`,
	})
}

// samCommand matches a deploy or a delete with its flags.
var samCommand = regexp.MustCompile("sam (deploy|delete) --[^`\n]*")

func TestDocumentedSamCommandsNameTheirRegionAndSaveNothing(t *testing.T) {
	pages, err := filepath.Glob(root + "/docs/*.md")
	must(t, err)
	seen := map[string]bool{}
	for _, page := range append(pages, "README.md", "README.zh-CN.md") {
		for _, match := range samCommand.FindAllStringSubmatch(string(read(t, strings.TrimPrefix(page, root))), -1) {
			has := func(text string) bool { return strings.Contains(match[0], text) }
			seen[match[1]] = true
			if !has("--region ") || has("--guided") || has("--save-params") {
				t.Errorf("%s: %q must name its region and save nothing", page, match[0])
			}
			// Overrides on the command line replace all of those in samconfig.toml.
			if has("--config-env live") && has("--parameter-overrides") && !has("StripeMode=live") {
				t.Errorf("%s: %q would make a new stack in test mode", page, match[0])
			}
		}
	}
	expect(t, "the commands found", seen, map[string]bool{"deploy": true, "delete": true})
}
