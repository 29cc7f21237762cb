package rules

func (t table) addContainerRules() {}
