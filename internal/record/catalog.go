package record

import "github.com/paidup-dev/paidup/internal/entitlement"

// CatalogHead says which catalogue is in force. Version 0 is none.
type CatalogHead struct {
	Meta    `json:"-"`
	Version int64 `json:"version"`
}

// NewCatalogHead returns the unread head.
func NewCatalogHead() *CatalogHead { return &CatalogHead{Meta: Meta{Key: Key{"catalog", "head"}}} }

// Catalog is one version of the catalogue. It never changes once written.
type Catalog struct {
	Meta    `json:"-"`
	Version int64 `json:"version"`
	entitlement.Catalog
	// Previous is the version that a rollback from this one restores.
	Previous int64 `json:"previous"`
}

// OpenRollback is written with the version that a rollback makes, and deleted when the
// command has seen it through. While it is there, another rollback is taken for a rerun.
type OpenRollback struct {
	Meta `json:"-"`
}

// NewOpenRollback returns the unread record for a version.
func NewOpenRollback(version int64) *OpenRollback {
	return &OpenRollback{Meta: Meta{Key: Key{"catalog", "rollback#" + Sortable(version)}}}
}

// NewCatalog returns the unread record of a version.
func NewCatalog(version int64) *Catalog {
	return &Catalog{Meta: Meta{Key: Key{"catalog", "version#" + Sortable(version)}}, Version: version}
}
