package stripefake

import (
	"cmp"
	"slices"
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

// withSecret is the reply that makes an endpoint: the only one that holds its secret.
func (e *endpoint) withSecret(s *Stripe) any {
	j := e.json(s)
	j.Secret = e.secret
	return s.reshape(kindEndpoint, j, func(fields) {})
}

// createEndpoint adds an endpoint and makes it the target of Deliver.
func (s *Stripe) createEndpoint(p params) *endpoint {
	p.only("url", "enabled_events", "description", "metadata", "api_version")
	if s.config.PagesURL != "" {
		refuse(badRequest("", "", "The sandbox does not have webhook endpoints. To get its events, run paidup dev with --forward-to."))
	}
	if p.require("url"); len(p.array("enabled_events")) == 0 {
		refuse(missing("enabled_events"))
	}
	e := new(endpoint{apiVersion: p.get("api_version")}.edited(p))
	s.register(e, s.nextID("we"))
	e.secret = "whsec_standin" + strings.TrimPrefix(e.id, "we_")
	s.endpoints.add(e)
	s.target = e
	return e
}

func (s *Stripe) updateEndpoint(e *endpoint, p params) {
	p.only("url", "enabled_events", "description", "metadata", "disabled")
	*e = e.edited(p)
}

func (s *Stripe) deleteEndpoint(e *endpoint, _ params) {
	s.forget(e)
	s.endpoints.remove(e)
	e.disabled = true
}

// edited returns a copy of the endpoint with the parameters' changes.
func (e endpoint) edited(p params) endpoint {
	if events := p.array("enabled_events"); len(events) > 0 {
		for _, name := range events {
			// refund.failed is newer than this API version.
			if name == "refund.failed" || (name != allEvents && !strings.Contains(name, ".")) {
				refuse(badRequest("", "enabled_events", "Invalid enabled_events: %q is not an event type.", name))
			}
		}
		e.events = events
	}
	e.url, e.description = cmp.Or(p.webURL("url"), e.url), p.text("description", e.description)
	e.disabled, e.metadata = p.flag("disabled", e.disabled), p.merged("metadata", e.metadata)
	return e
}
