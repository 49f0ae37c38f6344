package catalog

import (
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// topics reads the notify list. It is sorted and rid of repeats, so that reordering it makes no new version.
func (r *reader) topics(n *node) (topics []entitlement.Topic) {
	known := topicNames(entitlement.OptionalTopics())
	for _, item := range n.asList() {
		switch name := keyword(item.text); {
		case item.kind == broken:
		case item.kind != scalar, strings.Contains(name, ","):
			r.add(item.line, "notify must be a list, such as [%s, %s]", known[0], known[1])
		case !slices.Contains(known, name):
			r.add(item.line, "notify cannot list %q; %s (other notifications are always sent)", item.text, choices(name, known))
		default:
			topics = append(topics, entitlement.Topic(name))
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

func topicNames(topics []entitlement.Topic) []string {
	names := make([]string, len(topics))
	for i, topic := range topics {
		names[i] = string(topic)
	}
	return names
}
