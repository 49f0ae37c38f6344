package shell

import "testing"

func TestASuggestedCommandNamesTheSameAccount(t *testing.T) {
	for id, want := range map[string]string{
		"ann":           `paidup explain ann`,
		"zoë $(x)":      `paidup explain 'zoë $(x)'`,
		"-x":            `paidup explain -- -x`,
		"a\n1'\\\u202e": `paidup explain $'a\0121\047\134\342\200\256'`,
	} {
		if got := Explain(id); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
