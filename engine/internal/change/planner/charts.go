package planner

// takeCharts gives the plan what it must know of the charts that take part in the run.
func (p *planner) takeCharts() {
	if p.Destroy || p.restoring {
		return
	}
	p.AllCharts = p.Named() && !p.partial() && !p.Options.NoPrune
	for _, chart := range p.bundle.Releases {
		if p.selects(chart.Source) {
			p.Charts = append(p.Charts, chart)
			p.Bookkeeping = p.Bookkeeping || chart.Memory != nil
		}
	}
}
