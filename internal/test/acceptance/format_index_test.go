package acceptance

import (
	"regexp"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// A record that is listed or expires differently today would be lost to its list until it was next written.
func TestFormat1IsListedAsItWouldBeToday(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, func(o *local.Options) { o.Catalog = nil })
	client := dynamodb.NewFromConfig(config.EmulatorAWS(w.Settings.AWSEndpoint))
	listing := func(key record.Key) (values []string) {
		out, err := client.GetItem(t.Context(), &dynamodb.GetItemInput{TableName: &w.Settings.Table, Key: map[string]types.AttributeValue{
			"pk": &types.AttributeValueMemberS{Value: key.Partition}, "sk": &types.AttributeValueMemberS{Value: key.Sort},
		}})
		w.Must(err)
		for _, name := range []string{"lpk", "lsk", "dpk", "dsk", "expires"} {
			switch v := out.Item[name].(type) {
			case *types.AttributeValueMemberS:
				values = append(values, name+"="+v.Value)
			case *types.AttributeValueMemberN:
				values = append(values, name+"="+v.Value)
			}
		}
		return values
	}
	for _, key := range readTable(t, w, "testdata/format1.jsonl") {
		for shape, blank := range recordTypes {
			if regexp.MustCompile(shape).MatchString(key.Partition + " " + key.Sort) {
				r, before := blank(), listing(key)
				r.Header().Key = key
				w.Must(w.Store.Get(t.Context(), r))
				w.Must(w.Store.Commit(t.Context(), record.Put(r)))
				equal(t, "the listing of "+key.Partition+" "+key.Sort, listing(key), before)
			}
		}
	}
}
