package entitlement

// CreditsAlways is the CreditsFrom under which every order gives its credits.
const CreditsAlways = 1

// GivesPack reports whether a source, decided under the catalogue, is an order with a single lot that has not expired at t.
func (c Catalog) GivesPack(s Source, t Time) bool {
	if s.Kind != KindOrder || s.Ledger.Prior {
		return false
	}
	for _, holding := range s.Holdings {
		for _, a := range c.Plans[holding.Plan].Features {
			if a.singleLot() && (a.Expires == 0 || t < s.Start.Add(a.Expires)) {
				return true
			}
		}
	}
	return false
}

// Refills reports whether the catalogue gives a pack in full that was sold before paidup
// was installed, and so may have been spent already, without saying that this is meant.
func (c Catalog) Refills(s Source, installed, t Time) bool {
	return c.CreditsFrom == 0 && s.Start < installed && c.GivesPack(s, t)
}
