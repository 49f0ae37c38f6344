package client_test

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/paidup-dev/paidup/client"
)

// TestTheStructsFollowTheDocument stands in for generating them, which would change the names that programs use.
func TestTheStructsFollowTheDocument(t *testing.T) {
	doc := must(openapi3.NewLoader().LoadFromFile("../docs/openapi.yaml"))
	// These are converted by hand, or are left to the request and to support's tools.
	apart := []string{
		"GrantRequest.for", "HoldRequest.for", "LinkResult.account", "LinkResult.stripe_id", "Grant.warnings", "Grant.payment", "Grant.payment_status",
		"Grant.evidence", "Grant.notified", "Grant.operator", "Grant.request", "Grant.revoked_by", "Grant.revoke_reason",
	}
	var compare func(reflect.Type, *openapi3.Schema)
	compare = func(shape reflect.Type, schema *openapi3.Schema) {
		switch {
		case shape.Kind() == reflect.Slice:
			compare(shape.Elem(), schema.Items.Value)
		case shape.Kind() == reflect.Map && len(schema.AdditionalProperties.Schema.Value.OneOf) == 0:
			compare(shape.Elem(), schema.AdditionalProperties.Schema.Value)
		}
		for _, form := range schema.OneOf {
			compare(shape, form.Value)
		}
		for name, property := range schema.Properties {
			fields := reflect.VisibleFields(shape)
			if i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return strings.Split(f.Tag.Get("json"), ",")[0] == name }); i >= 0 {
				compare(fields[i].Type, property.Value)
			} else if !slices.Contains(apart, shape.Name()+"."+name) {
				t.Errorf("%s lacks the field %s", shape, name)
			}
		}
	}
	compare(reflect.TypeFor[client.Notification](), doc.Components.Schemas["Notification"].Value)
	compare(reflect.TypeFor[client.AccountRow](), doc.Components.Schemas["AccountRow"].Value)
	for path, shapes := range map[string]struct{ request, reply any }{
		"/v1/entitlements":       {nil, client.Entitlements{}},
		"/v1/account":            {nil, client.Account{}},
		"/v1/payments":           {nil, client.PaymentPage{}},
		"/v1/credits":            {nil, client.Credits{}},
		"/v1/sync":               {client.SyncRequest{}, client.SyncResult{}},
		"/v1/claims":             {client.ClaimRequest{}, client.ClaimResult{}},
		"/v1/links":              {client.LinkRequest{}, client.LinkResult{}},
		"/v1/grants":             {client.GrantRequest{}, client.Grant{}},
		"/v1/grants/{id}/revoke": {client.RevokeRequest{}, client.Grant{}},
		"/v1/credits/spend":      {client.SpendRequest{}, client.SpendResult{}},
		"/v1/credits/release":    {client.ReleaseRequest{}, client.ReleaseResult{}},
		"/v1/credits/hold":       {client.HoldRequest{}, client.HoldResult{}},
		"/v1/credits/settle":     {client.SettleRequest{}, client.SpendResult{}},
	} {
		operation := cmp.Or(doc.Paths.Value(path).Post, doc.Paths.Value(path).Get)
		success := cmp.Or(operation.Responses.Status(200), operation.Responses.Status(201))
		compare(reflect.TypeOf(shapes.reply), success.Value.Content.Get("application/json").Schema.Value)
		if shapes.request != nil {
			compare(reflect.TypeOf(shapes.request), operation.RequestBody.Value.Content.Get("application/json").Schema.Value)
		}
	}
}
