package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/cli/demo"
)

func (s *session) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo", Short: "Run the main job from end to end, with no account, Docker or network", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var steps []demo.Step
			wrong := 0
			err := demo.Run(cmd.Context(), func(step demo.Step) {
				if steps = append(steps, step); step.Wrong != "" {
					wrong++
				}
			})
			if err != nil {
				return err
			}
			return verdict(s, steps, wrong == 0, func() {
				s.table("|What happens|Receiver says|Access read back", "", rowsOf(steps, demoRow))
				s.say("\n%d of %d steps gave the right access.", len(steps)-wrong, len(steps))
			})
		},
	}
}

func demoRow(step demo.Step) []string {
	var features []string
	for _, name := range step.Access.Features.Names() {
		if limit := step.Access.Features[name].Limit; limit != 0 {
			name = fmt.Sprintf("%s=%d", name, limit)
		}
		features = append(features, name)
	}
	row := []string{"ok", step.Story, step.Delivered, fmt.Sprintf("%s: %s (v%d)", step.Access.Account, strings.Join(features, " "), step.Access.Version)}
	if step.Wrong != "" {
		row[0], row[3] = "WRONG", row[3]+"; "+step.Wrong
	}
	return row
}
