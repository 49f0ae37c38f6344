package reconcile

import (
	"errors"

	"github.com/paidup-dev/paidup/internal/engine"
)

// heldBack reports whether a purchase was left out for an old pack, and counts that pack. The run
// goes on, so that subscribers are loaded meanwhile and the count is whole, and then ends unfinished.
func (c *comparison) heldBack(err error) bool {
	pack, old := errors.AsType[engine.OldPack](err)
	if !old {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.oldPacks == nil {
		c.oldPacks = map[engine.OldPack]bool{}
	}
	if !c.oldPacks[pack] {
		c.oldPacks[pack] = true
		c.run.OldPacks++
	}
	return true
}
