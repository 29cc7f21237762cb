package rules

func (t table) addLayerRules() {}
