package entitlement

import "slices"

// Topic is the type of a notification.
type Topic string

// The topics that are sent only if the catalogue lists them, since an app may refuse a type that it does not know.
const (
	PaymentSucceeded      Topic = "payment.succeeded"
	TrialEnding           Topic = "trial.ending"
	SubscriptionCanceling Topic = "subscription.canceling"
	CreditsExhausted      Topic = "credits.exhausted"
)

// OptionalTopics lists the topics that a catalogue can ask for.
func OptionalTopics() []Topic {
	return []Topic{PaymentSucceeded, TrialEnding, SubscriptionCanceling, CreditsExhausted}
}

// Notifies reports whether the app is sent notifications of a topic.
func (c Catalog) Notifies(topic Topic) bool {
	return slices.Contains(c.Notify, topic) || !slices.Contains(OptionalTopics(), topic)
}
