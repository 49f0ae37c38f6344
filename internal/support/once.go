package support

// OnceID is the id of the grant that GrantOnce makes with a key.
func OnceID(sharedKey string) string { return grantID("", sharedKey) }
