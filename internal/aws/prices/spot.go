package prices

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/tenon-sh/tenon/internal/aws"
)

// fetchSpot reads the price in force for each type and zone.
func fetchSpot(ctx context.Context, client ec2.DescribeSpotPriceHistoryAPIClient, region string, now time.Time) (map[string]map[string]float64, error) {
	prices := map[string]map[string]float64{}
	// The history names no currency.
	perDollar := 1.0
	if strings.HasPrefix(region, "cn-") {
		perDollar = yuanPerDollar
	}
	type offering struct{ instanceType, zone string }
	newest := map[offering]time.Time{}
	pages := ec2.NewDescribeSpotPriceHistoryPaginator(client, &ec2.DescribeSpotPriceHistoryInput{
		StartTime:           &now,
		ProductDescriptions: []string{"Linux/UNIX", "Linux/UNIX (Amazon VPC)"},
		MaxResults:          new(aws.PageSize),
	})
	history, err := aws.Collect(ctx, pages, func(p *ec2.DescribeSpotPriceHistoryOutput) []ec2types.SpotPrice { return p.SpotPriceHistory })
	if err != nil {
		return nil, fmt.Errorf("read spot prices: %w", err)
	}
	for _, row := range history {
		name, zone := string(row.InstanceType), awssdk.ToString(row.AvailabilityZone)
		key := offering{name, zone}
		at := awssdk.ToTime(row.Timestamp)
		price := parsePrice(awssdk.ToString(row.SpotPrice)) / perDollar
		if price == 0 || at.Before(newest[key]) {
			continue
		}
		if prices[name] == nil {
			prices[name] = map[string]float64{}
		}
		prices[name][zone] = price
		newest[key] = at
	}
	if len(prices) == 0 {
		return nil, errors.New("the spot price history is empty")
	}
	return prices, nil
}
