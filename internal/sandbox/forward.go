package sandbox

import (
	"context"
	"net/http"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// Forward describes the app's own webhook.
type Forward struct {
	URL, Secret string
	// Version is the API version of its events.
	Version string
}

// forwardTimeout is how long the app has to answer an event.
const forwardTimeout = 10 * time.Second

var forwardClient = stripefake.NewDeliveryClient(forwardTimeout)

// forward sends the stand-in's new events to the app's webhook, once each, and reports whether there were any.
func (s *Sandbox) forward(ctx context.Context) (sent bool, err error) {
	if s.forwardTo.URL == "" {
		return false, nil
	}
	s.state.Lock()
	// The app must not hear of an id that a kill would make the sandbox use again.
	err = s.save()
	events := s.mistreat(s.Shop.TakeForwarded())
	s.state.Unlock()
	for i, event := range events {
		// The app checks a signature's age by its own clock.
		status, failure := stripefake.Post(ctx, forwardClient, s.forwardTo.URL, event, stripefake.Sign(event.Body, time.Now(), s.forwardTo.Secret))
		if failure != nil {
			s.Log.WarnContext(ctx, "the app's webhook did not answer, and these events are not sent again", "events", len(events)-i, "error", failure)
			break
		} else if status >= http.StatusMultipleChoices {
			s.Log.WarnContext(ctx, "the app's webhook refused an event", "event", event.ID, "type", event.Type, "status", status)
		}
	}
	return len(events) > 0, err
}
