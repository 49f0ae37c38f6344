package stripefake

import (
	"cmp"
	"net/url"
	"slices"
)

// portal is a billing portal session.
type portal struct {
	header
	customer  *customer
	config    *portalConfig
	returnURL string
}

// portalConfig is a billing portal configuration. It decides nothing, so it is kept as the parameters that made it.
type portalConfig struct {
	header
	form                string
	isDefault, inactive bool
}

// PortalState is a copy of a billing portal session.
type PortalState struct{ ID, Customer, ReturnURL string }

// PortalState returns a copy of a billing portal session.
func (s *Stripe) PortalState(id string) PortalState {
	s.lock()
	defer s.mu.Unlock()
	session := must[*portal](s, "portal session", id)
	return PortalState{id, session.customer.id, session.returnURL}
}

func (s *Stripe) createPortal(p params) *portal {
	p.only("customer", "return_url", "configuration", "flow_data", "locale")
	session := &portal{customer: required[*customer](s, p, "customer"), returnURL: p.webURL("return_url"), config: referenced[*portalConfig](s, p, "configuration")}
	if session.config == nil {
		session.config = s.defaultPortalConfig()
	}
	session.returnURL = cmp.Or(session.returnURL, session.config.params().get("default_return_url"))
	s.register(session, s.nextID("bps"))
	return session
}

// defaultPortalConfig returns the configuration that the Dashboard would have saved, making it on first use.
func (s *Stripe) defaultPortalConfig() *portalConfig {
	all := s.portalConfigs.all()
	if i := slices.IndexFunc(all, func(c *portalConfig) bool { return c.isDefault }); i >= 0 {
		return all[i]
	}
	return s.addPortalConfig(&portalConfig{isDefault: true, form: "features[payment_method_update][enabled]=true&features[subscription_cancel][enabled]=true" +
		"&features[subscription_update][enabled]=true&features[subscription_update][proration_behavior]=always_invoice"})
}

func (s *Stripe) addPortalConfig(c *portalConfig) *portalConfig {
	s.register(c, s.nextID("bpc"))
	s.portalConfigs.add(c)
	return c
}

func (s *Stripe) createPortalConfig(p params) *portalConfig {
	p.only("features", "business_profile", "default_return_url", "metadata", "name")
	if p.webURL("default_return_url"); len(p.under("features")) == 0 {
		refuse(missing("features"))
	}
	for _, offer := range p.elements("features[subscription_update][products]") {
		required[*product](s, p, offer+"[product]")
	}
	c := &portalConfig{form: url.Values(p).Encode()}
	c.wire(s, nil) // Showing it reads, and so checks, every parameter.
	return s.addPortalConfig(c)
}

func (s *Stripe) updatePortalConfig(c *portalConfig, p params) {
	p.only("active")
	c.inactive = !p.flag("active", !c.inactive)
	s.touch(c)
}

func (s *Stripe) listPortalConfigs(q query) listJSON {
	return page(s, q, func(c *portalConfig) bool {
		return q.flag("active", !c.inactive) != c.inactive && q.flag("is_default", c.isDefault) == c.isDefault
	}, &s.portalConfigs)
}

func (p *portal) wire(s *Stripe, x expansion) any {
	return struct {
		ID        string     `json:"id"`
		Object    kind       `json:"object"`
		Config    expandable `json:"configuration"`
		Created   int64      `json:"created"`
		Customer  string     `json:"customer"`
		Livemode  bool       `json:"livemode"`
		ReturnURL *string    `json:"return_url"`
		URL       string     `json:"url"`
	}{p.id, kindPortal, link(s, p.config, x["configuration"]), p.created, p.customer.id, s.config.Live, orNull(p.returnURL), s.pageURL("billing", PortalPath+p.id)}
}

func (c *portalConfig) params() params {
	form, _ := url.ParseQuery(c.form) // Encode wrote it.
	return params(form)
}

func (c *portalConfig) wire(s *Stripe, _ expansion) any {
	p := c.params()
	f, business := fieldsOf(s.common(c, kindPortalConfig, p.merged("metadata", nil))), fields{}
	for _, name := range []string{"headline", "privacy_policy_url", "terms_of_service_url"} {
		business.set(name, orNull(p.get(nested("business_profile", name))))
	}
	f.set("business_profile", business)
	f.set("default_return_url", orNull(p.get("default_return_url")))
	f.set("active", !c.inactive)
	f.set("is_default", c.isDefault)
	f.set("updated", c.created)
	f.set("features", s.portalFeatures(p.under("features")))
	if s.shape == since {
		f.set("name", orNull(p.get("name")))
	}
	return f
}

func (s *Stripe) portalFeatures(p params) map[string]fields {
	feature := func(p params, lists ...string) fields {
		f := fields{"enabled": encode(p.flag("enabled", false))}
		for _, name := range lists {
			f.set(name, orEmpty(p.array(name)))
		}
		return f
	}
	proration := func(p params) string { p.proration(); return p.text("proration_behavior", "none") }
	canceling, updating := p.under("subscription_cancel"), p.under("subscription_update")
	reason, cancel, update := feature(canceling.under("cancellation_reason"), "options"), feature(canceling), feature(updating, "default_allowed_updates")
	method := feature(p.under("payment_method_update"))
	all := map[string]fields{
		"customer_update": feature(p.under("customer_update"), "allowed_updates"), "invoice_history": feature(p.under("invoice_history")),
		"payment_method_update": method, "subscription_cancel": cancel, "subscription_update": update,
	}
	update.set("proration_behavior", proration(updating))
	update.set("products", orEmpty(convert(updating.elements("products"), func(name string) fields {
		offer := fields{"product": encode(updating.get(name + "[product]")), "prices": encode(orEmpty(updating.under(name).array("prices")))}
		if s.shape == since {
			offer.set("adjustable_quantity", feature(updating.under(name+"[adjustable_quantity]")).fill(constants(`{"minimum": 1}`, "maximum")))
		}
		return offer
	})))
	if s.shape == since {
		update.fill(constants(`{"schedule_at_period_end": {"conditions": []}, "trial_update_behavior": "end_trial"}`, "billing_cycle_anchor"))
		method.fill(nulls("payment_method_configuration"))
		reason.fill(nulls("feedback_options"))
	} else {
		all["subscription_pause"] = feature(p.under("subscription_pause"))
	}
	cancel.set("mode", cmp.Or(canceling.oneOf("mode", "at_period_end", "immediately"), "at_period_end"))
	cancel.set("proration_behavior", proration(canceling))
	cancel.set("cancellation_reason", reason)
	return all
}
