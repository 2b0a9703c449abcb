import dml


def test_every_algorithm_stores_its_arguments_under_their_names():
    algorithms = [
        cls
        for cls in vars(dml).values()
        if isinstance(cls, type) and issubclass(cls, dml.dml_algorithm.DML_Algorithm)
    ]
    assert len(algorithms) > 20
    for cls in algorithms:
        markers = {name: object() for name in cls._get_param_names()}
        assert cls(**markers).get_params() == markers
