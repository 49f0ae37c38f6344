package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/web/apikey"
)

// newKey is a key with its secret, which is shown this once.
type newKey struct {
	apikey.Key
	Secret string `json:"key"`
}

func (s *session) keysCommand() *cobra.Command {
	return family("keys", "Create, list and revoke API keys", s.keysCreate(),
		&cobra.Command{
			Use: "list", Short: "List the keys", Args: takes(0, 0),
			RunE: s.reading(func(ctx context.Context, a *app.App, _ []string) error {
				keys, err := a.Keys.List(ctx)
				if err != nil {
					return err
				}
				return show(s, keys, func() {
					s.table("ID|Name|Scope|Created|Revoked", "No keys.", rowsOf(keys, func(k apikey.Key) []string {
						var revoked entitlement.Time
						if k.Revoked != nil {
							revoked = entitlement.At(*k.Revoked)
						}
						return []string{k.ID, k.Name, string(k.Scope), stamp(entitlement.At(k.Created)), stamp(revoked)}
					}))
				})
			}),
		},
		withReason(&cobra.Command{
			Use: "revoke NAME", Short: "Revoke a key, by its name or id", Args: takes(1, 1),
			RunE: s.acting(func(ctx context.Context, a *app.App, by record.Actor, args []string) error {
				key, err := a.Keys.Revoke(ctx, args[0], by)
				if err != nil {
					return err
				}
				return show(s, key, func() { s.say("%s is revoked, and stops working within %s.", key.Name, apikey.CacheLifetime) })
			}),
		}),
	)
}

func (s *session) keysCreate() *cobra.Command {
	var name, scope string
	cmd := withReason(&cobra.Command{
		Use: "create NAME", Short: "Make a key, and print it once", Args: takes(0, 1),
		RunE: s.acting(func(ctx context.Context, a *app.App, by record.Actor, args []string) error {
			if (name == "") == (len(args) == 0) {
				return errors.New("give the key one name, such as: paidup keys create web --scope write")
			}
			key, secret, err := a.Keys.Create(ctx, name+strings.Join(args, ""), record.Scope(strings.ToLower(scope)), by)
			if err != nil {
				return err
			}
			return show(s, newKey{key, secret}, func() {
				s.note("Made the %s key %s. Keep it now: it is not stored, and cannot be shown again.", key.Scope, key.Name)
				s.say("%s", secret)
			})
		}),
	})
	cmd.Flags().StringVar(&name, "name", "", "the name, if not given as the argument")
	cmd.Flags().StringVar(&scope, "scope", string(record.ScopeRead), "read, billing, write or operator; each includes those before it")
	return cmd
}
