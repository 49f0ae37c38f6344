package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/record"
)

// emailTemplate is the template in force, and what it makes of sample values.
type emailTemplate struct {
	Template string        `json:"template"`
	Previews []notify.Mail `json:"previews"`
}

func (s *session) emailCommand() *cobra.Command {
	return family("email", "Show and replace the wording of emails to customers",
		&cobra.Command{
			Use: "show", Short: "Print the template in force", Args: takes(0, 0),
			RunE: s.reading(func(ctx context.Context, a *app.App, _ []string) error {
				t, err := templateInForce(ctx, a)
				if err != nil {
					return err
				}
				return show(s, t, func() { s.document(t.Template) })
			}),
		},
		withReason(&cobra.Command{
			Use: "set FILE", Short: "Check a template and put it in force", Args: takes(1, 1),
			RunE: s.acting(func(ctx context.Context, a *app.App, by record.Actor, args []string) error {
				text, err := s.readText(args[0], notify.MaxTemplate)
				if err != nil {
					return err
				}
				if _, err := notify.Preview(string(text)); err != nil {
					return fmt.Errorf("%s: %w", args[0], err)
				}
				return s.setTemplate(ctx, a, by, string(text))
			}),
		}),
		withReason(&cobra.Command{
			Use: "reset", Short: "Restore the built-in template", Args: takes(0, 0),
			RunE: s.acting(func(ctx context.Context, a *app.App, by record.Actor, _ []string) error {
				return s.setTemplate(ctx, a, by, "")
			}),
		}),
	)
}

func templateInForce(ctx context.Context, a *app.App) (t emailTemplate, err error) {
	if t.Template, err = notify.Template(ctx, a.Store); err == nil {
		t.Previews, err = notify.Preview(t.Template)
	}
	return t, err
}

func (s *session) setTemplate(ctx context.Context, a *app.App, by record.Actor, text string) error {
	if err := notify.SetTemplate(ctx, a.Store, text, by, a.Now()); err != nil {
		return err
	}
	t, err := templateInForce(ctx, a)
	if err != nil {
		return err
	}
	return show(s, t, func() {
		which := "Your"
		if text == "" {
			which = "The built-in"
		}
		s.say("%s template is in force. With sample values it gives:", which)
		for _, mail := range t.Previews {
			s.say("\nSubject: %s\n\n%s", mail.Subject, lines(strings.Split(mail.Body, "\n")))
		}
	})
}
