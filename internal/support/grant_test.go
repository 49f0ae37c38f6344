package support

import (
	"reflect"
	"testing"

	"github.com/paidup-dev/paidup/internal/migrate"
)

// The ids and digests are in users' tables.
func TestStoredIdempotencyKeysStillMatch(t *testing.T) {
	if got, want := migrate.GrantID("tester", "key-1"), "gr_7c573f1dca51e16ea177"; got != want {
		t.Errorf("the grant's id is %s; want %s", got, want)
	}
	for want, r := range map[string]GrantRequest{
		"0e24f09cd2a7a013b44374dd4db08b38": {Account: "ann", Plan: "pro", For: "30d", Reason: "goodwill"},
		"4d42bd802766de5a183a2636bbe1ffd6": {
			Account: `Zoë "7"`, Plan: "pro", For: "1d", AfterCurrent: true, Until: "2027-03-01", Forever: true,
			Reason: "a\nb", Payment: "in_1", Evidence: "ticket `1`\u202e", Notified: true,
		},
	} {
		if got := r.digest(); got != want {
			t.Errorf("the digest of %+v is %s; want %s", r, got, want)
		}
	}
}

func TestEveryFieldOfAGrantRequestIsInItsDigest(t *testing.T) {
	seen := map[string]string{GrantRequest{}.digest(): "no field"}
	for field := range reflect.TypeFor[GrantRequest]().Fields() {
		var r GrantRequest
		switch v := reflect.ValueOf(&r).Elem().FieldByIndex(field.Index); v.Kind() {
		case reflect.String:
			v.SetString("x")
		case reflect.Bool:
			v.SetBool(true)
		case reflect.Int, reflect.Int64:
			v.SetInt(2)
		case reflect.Pointer:
			v.Set(reflect.New(field.Type.Elem()))
		case reflect.Map:
			v.Set(reflect.MakeMap(field.Type))
			v.SetMapIndex(reflect.Zero(field.Type.Key()), reflect.Zero(field.Type.Elem()))
		default:
			t.Fatalf("teach this test to set %s", field.Name)
		}
		if other, same := seen[r.digest()]; same {
			t.Errorf("setting %s gives the same digest as setting %s", field.Name, other)
		}
		seen[r.digest()] = field.Name
	}
}
