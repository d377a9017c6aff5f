def has_work(graph):
    return False


def tune(graph, facts):
    return graph


def compile_program(lowered):
    return lowered.compile()
