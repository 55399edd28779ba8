package awssim

func (c *Cloud) serveEC2(r *request) (markup, *apiError) {
	serve, ok := map[string]func(*Cloud, *request) (markup, *apiError){
		"CreateFleet":                    (*Cloud).createFleet,
		"DescribeInstances":              (*Cloud).describeInstances,
		"TerminateInstances":             (*Cloud).terminateInstances,
		"CreateTags":                     (*Cloud).createTags,
		"DeleteTags":                     (*Cloud).deleteTags,
		"CreateLaunchTemplate":           (*Cloud).createTemplate,
		"CreateLaunchTemplateVersion":    (*Cloud).createTemplateVersion,
		"ModifyLaunchTemplate":           (*Cloud).modifyTemplate,
		"DeleteLaunchTemplate":           (*Cloud).deleteTemplate,
		"DescribeLaunchTemplates":        (*Cloud).describeTemplates,
		"DescribeLaunchTemplateVersions": (*Cloud).describeTemplateVersions,
		"DescribeImages":                 (*Cloud).describeImages,
		"DescribeInstanceTypes":          (*Cloud).describeInstanceTypes,
		"DescribeInstanceTypeOfferings":  (*Cloud).describeOfferings,
		"DescribeSpotPriceHistory":       (*Cloud).describeSpotPrices,
		"DescribeAvailabilityZones":      (*Cloud).describeZones,
		"DescribeSubnets":                (*Cloud).describeSubnets,
		"DescribeSecurityGroups":         (*Cloud).describeSecurityGroups,
		"DescribeCapacityReservations":   (*Cloud).describeReservations,
		"DescribePlacementGroups":        (*Cloud).describePlacementGroups,
	}[r.operation]
	if !ok {
		return "", unknownAction(r)
	}
	return serve(c, r)
}
