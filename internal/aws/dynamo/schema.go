package dynamo

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

// Schema describes the table for an emulator. template.yaml describes the same one for AWS.
func Schema(name string) *dynamodb.CreateTableInput {
	in := &dynamodb.CreateTableInput{TableName: &name, BillingMode: types.BillingModePayPerRequest}
	keys := func(partition, sort string) []types.KeySchemaElement {
		for _, attr := range []string{partition, sort} {
			in.AttributeDefinitions = append(in.AttributeDefinitions,
				types.AttributeDefinition{AttributeName: &attr, AttributeType: types.ScalarAttributeTypeS})
		}
		return []types.KeySchemaElement{
			{AttributeName: &partition, KeyType: types.KeyTypeHash},
			{AttributeName: &sort, KeyType: types.KeyTypeRange},
		}
	}
	keysOnly := &types.Projection{ProjectionType: types.ProjectionTypeKeysOnly}
	in.KeySchema = keys(attrPartition, attrSort)
	in.GlobalSecondaryIndexes = []types.GlobalSecondaryIndex{
		{IndexName: aws.String(listIndex), KeySchema: keys(attrList, attrListOrder), Projection: keysOnly},
		{IndexName: aws.String(dueIndex), KeySchema: keys(attrDue, attrDueOrder), Projection: keysOnly},
	}
	return in
}

// ExpiresAttribute holds the time, in Unix seconds, after which the table may drop an item.
const ExpiresAttribute = attrExpires
