package entitlement

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// AccountID is the app's own id for whoever holds access. It is opaque text.
type AccountID string

// MaxAccountLength is in characters, and is Stripe's limit on client_reference_id.
const MaxAccountLength = 200

// Check reports why id cannot name an account.
func (id AccountID) Check() error {
	switch n := utf8.RuneCountInString(string(id)); {
	case n == 0:
		return errors.New("the account id is empty")
	case !utf8.ValidString(string(id)):
		return errors.New("the account id is not valid UTF-8")
	case n > MaxAccountLength:
		return fmt.Errorf("the account id has %d characters; the limit is %d", n, MaxAccountLength)
	}
	return nil
}

// Names holds every account that Stripe names for a purchase.
type Names struct {
	// Subscription is from the metadata of the subscription, or of the invoice or PaymentIntent that an order is.
	Subscription AccountID `json:"subscription,omitempty"`
	// Checkout is nil until it has been looked for, and empty if there is none.
	Checkout *Checkout `json:"checkout,omitempty"`
	// Customer is from the customer's metadata.
	Customer        AccountID `json:"customer,omitempty"`
	CustomerDeleted bool      `json:"customer_deleted,omitempty"`
	// Payer is set only in a fresh reading: Facts.After drops it. It never decides whose a purchase is.
	Payer Payer `json:"-"`
}

// Checkout is what a completed Checkout Session says about the account.
type Checkout struct {
	ID      string `json:"id,omitempty"`
	Created Time   `json:"created,omitempty"`
	// Account is from the session's metadata, or else its client_reference_id.
	Account AccountID `json:"account,omitempty"`
	// ByReference is set when Account is the client_reference_id.
	ByReference bool `json:"by_reference,omitempty"`
	// Reference is the client_reference_id, if the metadata names another account.
	Reference AccountID `json:"reference,omitempty"`
}

// named is the account that the Checkout gives in one way, if any.
func (c Checkout) named(way Naming) AccountID {
	switch {
	case way == InMetadata && !c.ByReference, way == InReference && c.ByReference:
		return c.Account
	case way == InReference:
		return c.Reference
	}
	return ""
}

// Naming is one of the ways in which Stripe can name a purchase's account.
type Naming string

// The ways. InMetadata is that of the purchase or its Checkout. InCustomer is a link made for the customer, or else its metadata.
const (
	InMetadata  Naming = "metadata"
	InReference Naming = "client_reference_id"
	InCustomer  Naming = "customer"
)

// Namings lists every way, in the order in which they count unless the catalogue gives its own.
func Namings() []Naming { return []Naming{InMetadata, InReference, InCustomer} }

// Earlier returns whichever of two Checkouts decides for their customer: the
// earlier of those that name an account. A newer reading of c replaces it,
// unless that reading names nobody.
func (c Checkout) Earlier(other Checkout) Checkout {
	if other.Account == "" {
		return c
	}
	if c.Account == "" || cmp.Or(cmp.Compare(other.Created, c.Created), cmp.Compare(other.ID, c.ID)) <= 0 {
		return other
	}
	return c
}

// Basis says how a purchase came to be its account's.
type Basis string

// The bases, in their usual order of precedence.
const (
	ByPurchaseLink     Basis = "purchase_link"
	ByMetadata         Basis = "metadata"
	ByReference        Basis = "client_reference_id"
	ByCustomerLink     Basis = "customer_link"
	ByCustomerMetadata Basis = "customer_metadata"
	ByFirstCheckout    Basis = "first_checkout"
	Unlinked           Basis = "unlinked"
)

// Words completes "the purchase is this account's by …".
func (b Basis) Words() string {
	return map[Basis]string{
		ByPurchaseLink:     "a link made for the purchase",
		ByMetadata:         "the purchase's metadata",
		ByReference:        "the Checkout's client_reference_id",
		ByCustomerLink:     "a link made for the customer",
		ByCustomerMetadata: "the customer's metadata",
		ByFirstCheckout:    "the customer's first Checkout",
		Unlinked:           "default, since nothing names an account",
	}[b]
}

// Owner is the account that a purchase belongs to, and why.
type Owner struct {
	Account AccountID `json:"account"`
	Basis   Basis     `json:"basis"`
}

// Links is what paidup knows of a purchase's account beyond its own facts.
type Links struct {
	Purchase      AccountID
	Customer      AccountID
	FirstCheckout Checkout
}

// OwnerOf says whose purchase it is. One that nothing names is held under its
// customer's id, or a guest's under its own.
func (c Catalog) OwnerOf(f Facts, links Links) Owner {
	ways, checkout := c.AccountFrom, *cmp.Or(f.Names.Checkout, &Checkout{})
	if ways == nil {
		ways = Namings()
	}
	owners := []Owner{{links.Purchase, ByPurchaseLink}}
	for _, way := range ways {
		switch way {
		case InMetadata:
			owners = append(owners, Owner{cmp.Or(f.Names.Subscription, checkout.named(way)), ByMetadata})
		case InReference:
			owners = append(owners, Owner{checkout.named(way), ByReference})
		case InCustomer:
			owners = append(owners, Owner{links.Customer, ByCustomerLink}, Owner{f.Names.Customer, ByCustomerMetadata})
		}
	}
	// A person's link counts even where the customer's metadata does not.
	owners = append(owners, Owner{links.Customer, ByCustomerLink})
	for _, way := range ways {
		owners = append(owners, Owner{links.FirstCheckout.named(way), ByFirstCheckout})
	}
	if i := slices.IndexFunc(owners, func(o Owner) bool { return o.Account != "" }); i >= 0 {
		return owners[i]
	}
	return Owner{AccountID(cmp.Or(f.Customer, f.ID)), Unlinked}
}

// MetadataComesFirst reports whether a purchase's own metadata outranks all else that Stripe says of its account.
func (c Catalog) MetadataComesFirst() bool {
	return c.AccountFrom == nil || slices.Index(c.AccountFrom, InMetadata) == 0
}

// Accounts lists the accounts that n names.
func (n Names) Accounts() []AccountID {
	ids := []AccountID{n.Subscription, n.Customer}
	if n.Checkout != nil {
		ids = append(ids, n.Checkout.Account, n.Checkout.Reference)
	}
	return slices.DeleteFunc(ids, func(id AccountID) bool { return id == "" })
}

// SameForPurchase reports whether both say the same by the purchase's metadata and Checkout, whatever its customer says.
func (n Names) SameForPurchase(other Names) bool {
	return n.Subscription == other.Subscription && *cmp.Or(n.Checkout, &Checkout{}) == *cmp.Or(other.Checkout, &Checkout{})
}

// Without returns n with every mention of the account removed.
func (n Names) Without(id AccountID) Names {
	if n.Subscription == id {
		n.Subscription = ""
	}
	if n.Customer == id {
		n.Customer = ""
	}
	if n.Checkout != nil {
		n.Checkout = new(n.Checkout.Without(id))
	}
	return n
}

// Without returns c with every mention of the account removed.
func (c Checkout) Without(id AccountID) Checkout {
	if c.Account == id {
		c.Account, c.ByReference = "", false
	}
	if c.Reference == id {
		c.Reference = ""
	}
	return c
}
