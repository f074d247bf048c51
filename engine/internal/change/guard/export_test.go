package guard

// RuleNames lists the table, so that a test can insist on a case for each row.
func RuleNames() (names []string) {
	for _, r := range rules {
		names = append(names, r.name)
	}
	return names
}
