package stripefake

import (
	"slices"
	"strconv"
	"strings"
)

const allEvents = "*"

// endpoint is a webhook endpoint.
type endpoint struct {
	header
	url, secret string
	description string
	apiVersion  string
	events      []string // replaced, never changed in place
	metadata    metadata
	disabled    bool
}

func (e *endpoint) accepts(eventType string) bool {
	return !e.disabled &&
		(slices.Contains(e.events, allEvents) || slices.Contains(e.events, strings.TrimPrefix(eventType, thinPrefix)))
}

type endpointJSON struct {
	commonJSON
	APIVersion  *string  `json:"api_version"`
	Description *string  `json:"description"`
	Events      []string `json:"enabled_events"`
	Secret      string   `json:"secret,omitempty"`
	Status      string   `json:"status"`
	URL         string   `json:"url"`
}

func (e *endpoint) wire(s *Stripe, _ expansion) any { return e.json(s) }

func (e *endpoint) json(s *Stripe) endpointJSON {
	status := "enabled"
	if e.disabled {
		status = "disabled"
	}
	return endpointJSON{
		commonJSON: s.common(e, kindEndpoint, e.metadata),
		APIVersion: orNull(e.apiVersion), Description: orNull(e.description),
		Events: e.events, Status: status, URL: e.url,
	}
}

// createEndpoint adds an endpoint and makes it the target of Deliver. Its reply
// is the only one that holds the secret.
func (s *Stripe) createEndpoint(p params) (any, *apiError) {
	if err := p.only("url", "enabled_events", "description", "metadata", "api_version"); err != nil {
		return nil, err
	}
	for _, name := range []string{"url", "enabled_events"} {
		if len(p.array(name)) == 0 {
			return nil, missing(name)
		}
	}
	e := &endpoint{apiVersion: p.get("api_version")}
	if err := e.apply(p); err != nil {
		return nil, err
	}
	s.register(e, s.nextID("we"))
	e.secret = "whsec_standin" + strings.TrimPrefix(e.id, "we_")
	s.endpoints.add(e)
	s.target = e
	reply := e.json(s)
	reply.Secret = e.secret
	return reply, nil
}

func (s *Stripe) updateEndpoint(e *endpoint, p params) (any, *apiError) {
	if err := p.only("url", "enabled_events", "description", "metadata", "disabled"); err != nil {
		return nil, err
	}
	changed := *e
	if err := changed.apply(p); err != nil {
		return nil, err
	}
	*e = changed
	return e.json(s), nil
}

func (s *Stripe) deleteEndpoint(e *endpoint) deletedJSON {
	delete(s.objects, e.id)
	s.endpoints.remove(e)
	e.disabled = true
	return deletedJSON{e.id, kindEndpoint, true}
}

// apply sets the fields that p names. After an error, some may have been set.
func (e *endpoint) apply(p params) *apiError {
	if p.has("url") {
		e.url = p.get("url")
		if err := p.webURL("url"); err != nil {
			return err
		}
	}
	if events := p.array("enabled_events"); len(events) > 0 {
		for _, name := range events {
			// refund.failed is newer than this API version.
			if name == "refund.failed" || (name != allEvents && !strings.Contains(name, ".")) {
				return badRequest("", "enabled_events", "Invalid enabled_events: %q is not an event type.", name)
			}
		}
		e.events = events
	}
	if p.has("description") {
		e.description = p.get("description")
	}
	if p.has("disabled") {
		var err error
		if e.disabled, err = strconv.ParseBool(p.get("disabled")); err != nil {
			return badRequest("", "disabled", "Invalid boolean: %s", p.get("disabled"))
		}
	}
	if p.has("metadata") {
		e.metadata = nil
	}
	for name := range p {
		if key, ok := strings.CutPrefix(name, "metadata["); ok {
			e.metadata = e.metadata.with(strings.TrimSuffix(key, "]"), p.get(name))
		}
	}
	return nil
}
