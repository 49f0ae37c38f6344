package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

func (s *session) catalogInit() *cobra.Command {
	var seedFile string
	cmd := &cobra.Command{
		Use: "init [FILE]", Short: "Draft a catalogue from the Stripe account's products, to stdout or a new file", Args: takes(0, 1),
		RunE: s.reading(func(ctx context.Context, a *app.App, args []string) error {
			switch {
			case seedFile == "":
				return s.draftCatalog(ctx, a, args)
			case len(args) > 0:
				return errors.New("--seed writes a seed file in place of a catalogue: run catalog init once for each")
			}
			return s.draftSeed(ctx, a, seedFile)
		}),
	}
	cmd.Flags().StringVar(&seedFile, "seed", "", "instead, write the account's products and prices to a new `FILE` for paidup dev --seed")
	return cmd
}

func (s *session) draftCatalog(ctx context.Context, a *app.App, args []string) error {
	products, err := a.Stripe.Products(ctx)
	if err != nil {
		return err
	}
	draft := catalogText{YAML: string(catalog.Draft(products))}
	if len(args) == 0 {
		return show(s, draft, func() { s.document(draft.YAML) })
	}
	draft.File = args[0]
	if err := writeNew(draft.File, draft.YAML); err != nil {
		return err
	}
	return show(s, draft, func() {
		s.say("Wrote %s from %s. Edit its features, then run paidup catalog push.", draft.File, prose.Count(len(products), "product"))
	})
}

func (s *session) draftSeed(ctx context.Context, a *app.App, path string) error {
	seed, err := a.Stripe.Seed(ctx)
	if err != nil {
		return err
	}
	text := catalog.RenderSeed(seed)
	if err := writeNew(path, string(text)); err != nil {
		return err
	}
	if _, err := catalog.ParseSeed(path, bytes.NewReader(text)); err != nil {
		return fmt.Errorf("%s was written, but needs editing before paidup dev can use it:\n%w", path, err)
	}
	return show(s, catalogText{File: path, YAML: string(text)}, func() {
		s.say("Wrote %s from %s. Run paidup dev --seed %[1]s.", path, prose.Count(len(seed), "product"))
	})
}

// writeNew writes a file, unless it exists.
func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists and was left as it is: name another file", path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
