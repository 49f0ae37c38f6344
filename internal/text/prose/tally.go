package prose

// Tally is a count that may have stopped short.
type Tally struct {
	N int
	// Floor is set if there may be more.
	Floor bool
}

// Of writes "2 events", or "At least 2 events".
func (t Tally) Of(noun string) string {
	if t.Floor {
		return "At least " + Count(t.N, noun)
	}
	return Count(t.N, noun)
}
