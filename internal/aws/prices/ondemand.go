package prices

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
	"github.com/aws/aws-sdk-go-v2/service/pricing/types"
)

// productsPageSize is the most that GetProducts accepts.
const productsPageSize = 100

// fetchOnDemand reads the region's Linux list prices, for shared and for dedicated tenancy.
func fetchOnDemand(ctx context.Context, client pricing.GetProductsAPIClient, region string) (shared, dedicated map[string]float64, _ error) {
	shared, dedicated = map[string]float64{}, map[string]float64{}
	for _, query := range []struct {
		into    map[string]float64
		filters []types.Filter
	}{
		{shared, []types.Filter{matchFilter("productFamily", "Compute Instance"), matchFilter("tenancy", "Shared")}},
		// Metal is listed as shared, as dedicated or as both, so ask for any tenancy.
		{shared, []types.Filter{matchFilter("productFamily", "Compute Instance (bare metal)")}},
		{dedicated, []types.Filter{matchFilter("productFamily", "Compute Instance"), matchFilter("tenancy", "Dedicated")}},
	} {
		pages := pricing.NewGetProductsPaginator(client, &pricing.GetProductsInput{
			ServiceCode: awssdk.String("AmazonEC2"),
			MaxResults:  awssdk.Int32(productsPageSize),
			Filters: append(query.filters, matchFilter("regionCode", region), matchFilter("operatingSystem", "Linux"),
				matchFilter("preInstalledSw", "NA"), matchFilter("capacitystatus", "Used"), matchFilter("marketoption", "OnDemand")),
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, nil, fmt.Errorf("read on-demand prices: %w", err)
			}
			for _, document := range page.PriceList {
				if name, price := readProduct(document); price > 0 {
					query.into[name] = min(price, cmp.Or(query.into[name], price))
				}
			}
		}
	}
	if len(shared) == 0 {
		return nil, nil, fmt.Errorf("the Pricing API lists no prices for %s", region)
	}
	return shared, dedicated, nil
}

func matchFilter(field, value string) types.Filter {
	return types.Filter{Type: types.FilterTypeTermMatch, Field: &field, Value: &value}
}

// readProduct returns a price of zero for a product that has none or cannot be read.
func readProduct(document string) (instanceType string, price float64) {
	var p struct {
		Product struct {
			Attributes struct{ InstanceType string }
		}
		Terms struct {
			OnDemand map[string]struct {
				PriceDimensions map[string]struct {
					PricePerUnit struct{ USD, CNY string }
				}
			}
		}
	}
	if json.Unmarshal([]byte(document), &p) != nil || p.Product.Attributes.InstanceType == "" {
		return "", 0
	}
	for _, offer := range p.Terms.OnDemand {
		for _, dimension := range offer.PriceDimensions {
			price = max(price, cmp.Or(parsePrice(dimension.PricePerUnit.USD), parsePrice(dimension.PricePerUnit.CNY)/yuanPerDollar))
		}
	}
	return p.Product.Attributes.InstanceType, price
}

// parsePrice returns zero for anything but a positive amount.
func parsePrice(text string) float64 {
	if price, err := strconv.ParseFloat(text, 64); err == nil && price > 0 && !math.IsInf(price, 0) {
		return price
	}
	return 0
}
