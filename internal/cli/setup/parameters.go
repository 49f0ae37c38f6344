package setup

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// notedParameters names the note of a stack's parameters. It is kept beside the
// secrets, because the table is one of the things that a deploy can swap.
const notedParameters secret.Name = "parameters"

// parameters holds, by name, those template parameters that are set and that it would be costly to lose.
type parameters map[string]string

func parametersOf(s config.Settings) parameters {
	p := parameters{"ExistingTable": s.ExistingTable, "NotifyUrl": s.NotifyURL, "EmailFrom": s.EmailFrom}
	if s.Console {
		p["Console"] = "true"
	}
	maps.DeleteFunc(p, func(_, value string) bool { return value == "" })
	return p
}

func readNoted(ctx context.Context, a *app.App) (parameters, error) {
	noted := parameters{}
	text, err := Stored(ctx, a.Secrets, notedParameters)
	if err != nil || text == "" {
		return noted, err
	}
	if err := json.Unmarshal([]byte(text), &noted); err != nil {
		return nil, fmt.Errorf("delete the SSM parameter %s/%s, which is not as paidup setup wrote it: %w", a.Settings.SecretsPath, notedParameters, err)
	}
	return noted, nil
}

// changedIn describes each of the parameters that no longer has its value.
func (p parameters) changedIn(current parameters) (changes []string) {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		switch was, is := p[name], current[name]; is {
		case was:
		case "":
			changes = append(changes, fmt.Sprintf("%s was %q and is back at its default", name, was))
		default:
			changes = append(changes, fmt.Sprintf("%s was %q and is %q", name, was, is))
		}
	}
	return changes
}

// ParameterChanges describes the parameters that a deploy has changed since setup
// noted them, and names those that are set but not noted, whose loss would go unseen.
func ParameterChanges(ctx context.Context, a *app.App) (changes, unnoted []string, err error) {
	noted, err := readNoted(ctx, a)
	if err != nil {
		return nil, nil, err
	}
	current := parametersOf(a.Settings)
	unnoted = slices.DeleteFunc(slices.Sorted(maps.Keys(current)), func(name string) bool { return noted[name] != "" })
	return noted.changedIn(current), unnoted, nil
}

// noteParameters notes newly set parameters. A changed one keeps its note until it is accepted, since setup also runs after each upgrade.
func (r *run) noteParameters(ctx context.Context) error {
	const step = "parameters"
	noted, err := readNoted(ctx, r.App)
	if err != nil {
		return err
	}
	next := parametersOf(r.Settings)
	if r.AcceptParameters {
		if err := r.discardNotifications(ctx); err != nil {
			return err
		}
	} else if changes := noted.changedIn(next); len(changes) > 0 {
		r.kept(step, "%s; deploy the old value again, or pass --accept-parameters", strings.Join(changes, "; "))
		maps.Copy(next, noted)
	}
	if maps.Equal(next, noted) {
		return nil
	}
	text, err := json.Marshal(next)
	if err == nil {
		err = r.Secrets.Put(ctx, notedParameters, string(text))
	}
	if err != nil {
		return fmt.Errorf("note the stack's parameters: %w", err)
	}
	return r.changed(ctx, step, "noted, so that paidup doctor can tell if a deploy changes them")
}

func (r *run) discardNotifications(ctx context.Context) error {
	discarded, err := r.Outbox.DiscardSwitchedOff(ctx)
	if err != nil || discarded == 0 {
		return err
	}
	return r.changed(ctx, "notifications", "discarded %s for a channel that is off", prose.Count(discarded, "notification"))
}
